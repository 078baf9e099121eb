"""A learner's or a team's counters, and the limits and target copies that they decide."""

from qloom_model.jit import jit
from qloom_model.state import TARGET, Config, Learner


@jit
def count(learner: Learner, ended: bool) -> None:
    """Count one update."""
    learner.updates += 1
    learner.episodes += ended


@jit
def copy_due(config: Config, learner: Learner) -> bool:
    """Count one update towards a copy of the target table, and say whether it is now due."""
    if config.rule != TARGET or config.frozen:
        return False
    learner.since_copy += 1
    if learner.since_copy < config.target_period:
        return False
    learner.since_copy = 0
    return True


@jit
def finished(config: Config, learner: Learner) -> bool:
    """Whether the learner has reached a limit."""
    return bool(learner.updates >= config.update_limit or learner.episodes >= config.episode_limit)

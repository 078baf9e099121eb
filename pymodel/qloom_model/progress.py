"""A learner's counters, and the limits and target copies that they decide."""

from qloom_model.jit import jit
from qloom_model.state import TARGET, Config, Learner


@jit
def count(config: Config, learner: Learner, ended: bool) -> bool:
    """Count one update, and say whether the target table is now due its copy."""
    learner.updates += 1
    learner.episodes += ended
    if config.rule != TARGET:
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

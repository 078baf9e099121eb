"""A learner's or the actors' counters, and the limits and target copies that they decide."""

from qloom_model.jit import jit
from qloom_model.rule_decoder import decode
from qloom_model.state import Config, Learner


@jit
def count(learner: Learner, ended: bool) -> None:
    """Count one update."""
    learner.updates += 1
    learner.episodes += ended


@jit
def copying(config: Config) -> bool:
    """Whether A is copied to B every period."""
    return decode(config.rule).target and not config.frozen


@jit
def copy_due(config: Config, learner: Learner) -> bool:
    """Count one update towards a copy of the target table, and say whether it is now due."""
    if not copying(config):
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

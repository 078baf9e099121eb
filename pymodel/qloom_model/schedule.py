"""The schedules: every `period` ticks α is multiplied by a factor and ε loses a step."""

from qloom_model.jit import jit
from qloom_model.state import Learner

GUARD_BITS = 8  # the α and ε registers carry these below the 16 fraction bits in use


@jit
def tick(learner: Learner, period: int) -> None:
    """Count one update or one episode."""
    if learner.steps_left == 0:
        return
    if learner.countdown > 1:
        learner.countdown -= 1
        return
    learner.countdown = period
    learner.steps_left -= 1
    learner.alpha -= (learner.alpha >> GUARD_BITS) * learner.alpha_decay >> GUARD_BITS
    learner.epsilon = max(learner.epsilon - learner.epsilon_step, 0)

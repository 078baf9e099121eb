"""The table-driven environment.

Its random word leaps once for each step or reset. The low half draws the outcome, and the high
half a start state.
"""

from qloom_model.jit import index, jit
from qloom_model.lfsr import leap
from qloom_model.sampler import sample
from qloom_model.state import RESET, Learner, Transfer, Value


@jit
def step(env: Transfer, learner: Learner, slot: int, action: int) -> tuple[int, Value, bool, bool]:
    """As `environment.step`. After termination the state is a new start."""
    word = learner.transfer_rng
    learner.transfer_rng = leap(word)
    if action == RESET:
        return _start(env, word), 0, False, False
    span = env.spans[index(learner.state), index(action)]
    successor, reward = sample(env.outcomes, span, word)
    if successor & 1:
        return _start(env, word), reward, True, False
    return successor >> 1, reward, False, False


@jit
def _start(env: Transfer, word: int) -> int:
    return sample(env.starts, env.start_span, word >> 32)[0] >> 1

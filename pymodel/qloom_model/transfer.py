"""The table-driven environment.

Its random word leaps once for each step or reset. The low half draws the outcome, and the high
half a start state.
"""

from qloom_model.jit import index, jit
from qloom_model.lfsr import leap
from qloom_model.sampler import sample
from qloom_model.state import Learner, Transfer, Value


@jit
def reset(tables: Transfer, learner: Learner) -> int:
    """Draw a start state."""
    word = learner.transfer_rng
    learner.transfer_rng = leap(word)
    return sample(tables.starts, tables.start_span, word >> 32)[0] >> 1


@jit
def step(tables: Transfer, learner: Learner, state: int, action: int) -> tuple[int, Value, bool]:
    """The next state, the reward and termination. After termination the state is a new start."""
    successor, reward = sample(
        tables.outcomes, tables.spans[index(state), index(action)], learner.transfer_rng
    )
    if successor & 1:
        return reset(tables, learner), reward, True
    learner.transfer_rng = leap(learner.transfer_rng)
    return successor >> 1, reward, False

"""An episode's course: its state, its step limit, and the log of returns and lengths."""

from qloom_model.arrays import Array
from qloom_model.jit import jit
from qloom_model.state import Learner, Value


@jit
def begin(learner: Learner, state: int) -> None:
    """Take the state that follows a reset."""
    learner.state = state
    learner.in_episode, learner.chosen = 1, 0


@jit
def advance(
    learner: Learner,
    log: Array,
    step_limit: int,
    state: int,
    reward: Value,
    terminated: bool,
    truncated: bool,
) -> bool:
    """Take one step, and say whether it ended the episode.

    After termination `state` already starts the next episode. Truncation needs a reset.
    """
    learner.state = state
    learner.length += 1
    learner.total += reward
    ended = terminated or truncated or learner.length >= step_limit
    if ended:
        entry = learner.episodes & (len(log) - 1)
        log[entry, 0], log[entry, 1] = learner.total, learner.length
        learner.total = learner.length = 0
        learner.in_episode = terminated
    return ended

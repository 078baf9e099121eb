"""The greedy action, under each rule."""

from qloom_model.jit import jit
from qloom_model.q_tables import SUM, A, Tables, best
from qloom_model.state import DOUBLE


@jit
def greedy(rule: int, q: Tables, state: int, tie: int) -> int:
    """The best action by A, or by A + B for `double`."""
    return best(q, SUM if rule == DOUBLE else A, state, tie)

"""The greedy action."""

from qloom_model.jit import jit
from qloom_model.q_tables import SUM, A, Tables, best


@jit
def greedy(double: bool, q: Tables, state: int, tie: int) -> int:
    """The best action by A, or by A + B for `double`."""
    return best(q, SUM if double else A, state, tie)

"""The greedy action, under each rule."""

from qloom_model.jit import jit
from qloom_model.max_tree import max_tree
from qloom_model.q_tables import SUM, A
from qloom_model.state import DOUBLE, Array


@jit
def greedy(rule: int, q: Array, state: int, tie: int) -> int:
    """The best action by A, or by A + B for `double`."""
    return max_tree(q[SUM if rule == DOUBLE else A, state], tie)

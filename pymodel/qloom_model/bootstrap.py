"""The value of the next state, under each rule."""

from qloom_model.jit import jit
from qloom_model.max_tree import max_tree
from qloom_model.q_tables import A, B
from qloom_model.state import DOUBLE, Array, Q, Value


@jit
def bootstrap(rule: int, q: Array, state: int, table: int, tie: int) -> Value:
    """V(state) for an update of `table`: one table chooses the action and one values it."""
    if rule == DOUBLE:
        chooser, valuer = table, 1 - table
    else:
        chooser = valuer = A if rule == Q else B
    return q[valuer, state, max_tree(q[chooser, state], tie)]

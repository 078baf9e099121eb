"""The value of the next state, under each rule."""

from qloom_model.jit import jit
from qloom_model.q_tables import A, B, Tables, best, read
from qloom_model.state import DOUBLE, Q, Value


@jit
def bootstrap(rule: int, q: Tables, state: int, table: int, tie: int) -> Value:
    """V(state) for an update of `table`: one table chooses the action and one values it."""
    if rule == DOUBLE:
        chooser, valuer = table, 1 - table
    else:
        chooser = valuer = A if rule == Q else B
    return read(q, valuer, state, best(q, chooser, state, tie))

"""The value of the next state, under each rule."""

from qloom_model.egreedy import GREEDY
from qloom_model.jit import jit
from qloom_model.q_tables import A, B, Tables, best, read
from qloom_model.rules import Controls
from qloom_model.state import Value


@jit
def bootstrap(
    rule: Controls, q: Tables, state: int, table: int, tie: int, action: int = GREEDY
) -> Value:
    """V(state) for an update of `table`: one table chooses the action and one values it.

    An on-policy rule gives the `action` that it takes next, and then no table chooses.
    """
    if rule.double:
        chooser, valuer = table, 1 - table
    else:
        chooser = valuer = B if rule.target else A
    return read(q, valuer, state, best(q, chooser, state, tie) if action == GREEDY else action)

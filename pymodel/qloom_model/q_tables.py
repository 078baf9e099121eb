"""One learner's Q tables.

Each state has three rows. A and B are the tables, and SUM is what `double` acts on, which the RTL
adds as it reads. A missing action holds a key below every value, so no maximum needs a mask.
"""

from typing import NamedTuple

import numpy as np

from qloom_model.arrays import Array
from qloom_model.jit import index, jit
from qloom_model.max_tree import MISSING, leaves, max_tree
from qloom_model.state import Value

A, B, SUM = range(3)


class Tables(NamedTuple):
    """The rows, and a memo for each that changes no result."""

    rows: Array  # (states, 3, leaves(actions))
    leads: Array  # (states, 3) records: the `action` that won last, and a `bound` on all others


def pack(tables: Array, allowed: Array) -> Tables:
    """From A and B as an array (2, states, actions)."""
    states, actions = allowed.shape
    missing = -np.inf if tables.dtype.kind == "f" else MISSING
    rows = np.full((states, 3, leaves(actions)), missing, tables.dtype)
    rows[..., :actions] = np.where(allowed, [*tables, tables.sum(axis=0)], missing).swapaxes(0, 1)
    leads = np.zeros((states, 3), np.dtype([("action", np.int64), ("bound", tables.dtype)], True))
    leads["bound"] = rows.max(axis=-1)
    return Tables(rows, leads)


def unpack(q: Tables, allowed: Array) -> Array:
    """A and B as an array (2, states, actions), with zero for a missing action."""
    return np.where(allowed, q.rows[:, :SUM, : allowed.shape[1]].swapaxes(0, 1), 0)


@jit
def read(q: Tables, row: int, state: int, action: int) -> Value:
    """One cell."""
    return q.rows[index(state), index(row), index(action)]


@jit
def write(q: Tables, row: int, state: int, action: int, value: Value) -> None:
    """Store one cell."""
    q.rows[index(state), index(row), index(action)] = value
    lead = q.leads[index(state), index(row)]
    lead.bound = max(lead.bound, lead.bound if action == lead.action else value)


@jit
def best(q: Tables, row: int, state: int, tie: int) -> int:
    """`max_tree` of a row, which need not run while the last winner is above all the others."""
    lead = q.leads[index(state), index(row)]
    if read(q, row, state, lead.action) <= lead.bound:
        keys = q.rows[state, row]
        winner = max_tree(keys, tie)
        bound = keys[winner ^ 1]
        for action in range(len(keys)):
            bound = max(bound, bound if action == winner else keys[action])
        lead.action, lead.bound = winner, bound
    return int(lead.action)


@jit
def copy(q: Tables) -> None:
    """Copy A to B."""
    for state in range(len(q.rows)):
        q.leads[state, B] = q.leads[state, A]
        for action in range(q.rows.shape[2]):
            q.rows[state, B, action] = q.rows[state, A, action]

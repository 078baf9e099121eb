"""One learner's Q tables, as an array (3, states, leaves(actions)).

Planes A and B are the tables. Plane SUM is what `double` acts on, which the RTL adds as it reads.
A missing action holds a key below every value, so no maximum needs a mask.
"""

import numpy as np

from qloom_model.jit import jit
from qloom_model.max_tree import MISSING, leaves
from qloom_model.state import Array, Value

A, B, SUM = range(3)


def pack(tables: Array, allowed: Array) -> Array:
    """Planes from tables (..., 2, states, actions)."""
    *outer, _, states, actions = tables.shape
    missing = -np.inf if tables.dtype.kind == "f" else MISSING
    q = np.full((*outer, 3, states, leaves(actions)), missing, tables.dtype)
    planes = np.concatenate([tables, tables.sum(axis=-3, keepdims=True)], axis=-3)
    q[..., :actions] = np.where(allowed, planes, missing)
    return q


def unpack(q: Array, allowed: Array) -> Array:
    """Tables (..., 2, states, actions) from planes, with zero for a missing action."""
    return np.where(allowed, q[..., :SUM, :, : allowed.shape[1]], 0)


@jit
def write(q: Array, table: int, state: int, action: int, value: Value) -> None:
    """Store one cell."""
    q[table, state, action] = value
    q[SUM, state, action] = value + q[1 - table, state, action]


@jit
def copy(q: Array) -> None:
    """Copy A to B. SUM goes stale, which is safe: only `target` copies, and it acts on A."""
    for state in range(q.shape[1]):
        for action in range(q.shape[2]):
            q[B, state, action] = q[A, state, action]

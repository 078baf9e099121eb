"""A frozen policy's answers, from a table in which the lowest code marks a missing action."""

import numpy as np

from qloom_model.arrays import Array


def lookup(codes: Array, bits: int, states: Array) -> tuple[Array, Array, Array]:
    """For each state: the best action, whether there is none, and the action's value."""
    rows = codes[np.minimum(states, len(codes) - 1)].astype(np.int64)
    action, value = rows.argmax(axis=-1), rows.max(axis=-1)
    none = (states >= len(codes)) | (value == -(1 << bits - 1))
    return np.where(none, 0, action), none, np.where(none, 0, value)

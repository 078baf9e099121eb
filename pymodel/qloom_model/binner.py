"""One sensor's bin, and its share of a state."""

from collections.abc import Sequence

import numpy as np

from qloom_model.arrays import Array


def binner(words: Array, edges: Sequence[int], stride: int, states: Array) -> Array:
    """Adds `stride` to each state for every edge that its word is at or above."""
    return np.asarray(states + stride * np.searchsorted(edges, words, side="right"))

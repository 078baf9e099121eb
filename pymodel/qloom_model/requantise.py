"""From a dot product to a neuron's value."""

import numpy as np

from qloom_model.arrays import Array

VALUE_BITS, BIAS_BITS, SHIFT_BITS = 18, 26, 6
GUARD = 2  # the bias's fraction bits
LOWEST, HIGHEST = -(1 << VALUE_BITS - 1), (1 << VALUE_BITS - 1) - 1


def requantise(sums: Array, shift: Array, bias: Array, rectify: bool) -> tuple[Array, Array]:
    """⌊sum / 2^shift + bias / 4⌋ in 18 bits, and where it saturated."""
    exact = (sums << GUARD >> shift) + bias >> GUARD
    if rectify:
        exact = np.maximum(exact, 0)
    values = np.clip(exact, LOWEST, HIGHEST)
    return values, values != exact

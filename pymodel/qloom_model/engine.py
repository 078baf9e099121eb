"""The network engine: exact dot products, one rounding, and an activation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qloom_model.activations import ACTIVATIONS, IDENTITY
from qloom_model.arrays import Array
from qloom_model.requantise import requantise

INPUT_BITS = 16
LOWEST_INPUT, HIGHEST_INPUT = -(1 << INPUT_BITS - 1), (1 << INPUT_BITS - 1) - 1


class Dense(NamedTuple):
    """A layer's codes."""

    weights: Array  # outputs × inputs
    bias: Array
    shift: Array
    activation: str = IDENTITY  # a key of ACTIVATIONS

    def __call__(self, inputs: Array) -> tuple[Array, int]:
        """A row of outputs for each row of inputs, and how many count as saturated."""
        activation = ACTIVATIONS[self.activation]
        # No sum reaches 2^53, so floating point is exact, and much faster than NumPy's integers.
        sums = (inputs.astype(float) @ self.weights.T.astype(float)).astype(np.int64)
        values, saturated = requantise(sums, self.shift, self.bias, activation.rectifies)
        count = 0 if activation.fraction_bits else int(np.count_nonzero(saturated))
        return (activation.lookup(values) if activation.lookup else values), count


def engine(layers: Sequence[Dense], argmax: bool, inputs: Array) -> tuple[Array, int]:
    """The beats that answer each row of inputs, and the count of saturations."""
    values, saturations = inputs, 0
    for layer in layers:
        values, more = layer(values)
        saturations += more
    return (values.argmax(axis=1)[:, None] if argmax else values), saturations


def saturated_inputs(inputs: Array) -> int:
    """How many are at an end of their range."""
    return int(np.count_nonzero((inputs == LOWEST_INPUT) | (inputs == HIGHEST_INPUT)))

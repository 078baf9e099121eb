"""The network engine: exact dot products, one rounding, and an activation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qloom_model.arrays import Array
from qloom_model.requantise import requantise
from qloom_model.tanh import tanh

ACTIVATIONS = "none", "relu", "tanh", "clip"  # in the order of their codes
INPUT_BITS = 16
LOWEST_INPUT, HIGHEST_INPUT = -(1 << INPUT_BITS - 1), (1 << INPUT_BITS - 1) - 1


class Dense(NamedTuple):
    """A layer's codes."""

    weights: Array  # outputs × inputs
    bias: Array
    shift: Array
    activation: str


def dense(layer: Dense, inputs: Array) -> tuple[Array, int]:
    """A row of outputs for each row of inputs, and how many count as saturated."""
    # No sum reaches 2^53, so floating point is exact, and much faster than NumPy's integers.
    sums = (inputs.astype(float) @ layer.weights.T.astype(float)).astype(np.int64)
    values, saturated = requantise(sums, layer.shift, layer.bias, layer.activation == "relu")
    if layer.activation in ("tanh", "clip"):
        return (tanh(values) if layer.activation == "tanh" else values), 0
    return values, int(np.count_nonzero(saturated))


def engine(layers: Sequence[Dense], argmax: bool, inputs: Array) -> tuple[Array, int]:
    """The beats that answer each row of inputs, and the count of saturations."""
    values, saturations = inputs, 0
    for layer in layers:
        values, more = dense(layer, values)
        saturations += more
    return (values.argmax(axis=1)[:, None] if argmax else values), saturations


def saturated_inputs(inputs: Array) -> int:
    """How many are at an end of their range."""
    return int(np.count_nonzero((inputs == LOWEST_INPUT) | (inputs == HIGHEST_INPUT)))

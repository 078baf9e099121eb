"""The activations. The readers, the quantiser, the model, the bench and the manual follow this.

To add one, list it here, give it a unit in the RTL, and run `python -m tools.generate.activations`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qloom_model import tanh
from qloom_model.arrays import Array

CODE_BITS = 2  # of an activation, in a word of the engine's `shapes`
# The three that qloom itself puts into a network: for nothing, for one bound and for two.
IDENTITY, RECTIFIER, CLIP = "none", "relu", "clip"


class Activation(NamedTuple):
    """A function of one value, which ends a layer."""

    name: str
    code: int
    summary: str  # of its result in fixed point
    function: Callable[[Array], Array]  # in floating point
    bounds: tuple[float, float] = -np.inf, np.inf  # of that function
    rectifies: bool = False  # the requantiser makes a negative value zero
    lookup: Callable[[Array], Array] | None = None  # from the requantiser's codes to the result's
    # Before and after it, if it sets them. Saturation is then part of it, and is not counted.
    fraction_bits: tuple[int, int] | None = None
    clocks: int = 0  # that it adds to a layer
    table: tuple[int, int] = 0, 0  # the words and bits of the memory that it takes in each row
    torch_function: str | None = None
    torch_module: str | None = None  # the class that a Stable-Baselines3 file names
    onnx_operator: str | None = None


_LISTED = (
    Activation(IDENTITY, 0, "The value", lambda sums: sums),
    Activation(
        name=RECTIFIER,
        code=1,
        summary="The value, or 0 if it is negative",
        function=lambda sums: np.maximum(sums, 0),
        bounds=(0, np.inf),
        rectifies=True,
        torch_function="relu",
        torch_module="ReLU",
        onnx_operator="Relu",
    ),
    Activation(
        name="tanh",
        code=2,
        summary="From 14 fraction bits to 17, within 4 codes, with no multiplier",
        function=np.tanh,
        bounds=(-1, 1),
        lookup=tanh.tanh,
        fraction_bits=(tanh.FRACTION_IN, tanh.FRACTION_OUT),
        clocks=6,
        table=(1024, 30),
        torch_function="tanh",
        torch_module="Tanh",
        onnx_operator="Tanh",
    ),
    Activation(
        name=CLIP,
        code=3,
        summary="The value, whose range is the clip",
        function=lambda sums: np.clip(sums, -1, 1),
        bounds=(-1, 1),
        fraction_bits=(17, 17),
    ),
)
ACTIVATIONS = {one.name: one for one in _LISTED}

"""The operations that a network is made of, in float64. Each takes a batch of rows."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from qloom.support.errors import QloomError
from qloom_model.activations import ACTIVATIONS, IDENTITY
from qloom_model.arrays import Array

FAR = 1e9  # stands for a missing bound among others, and costs float64 little
MODULES = [one.torch_module for one in ACTIVATIONS.values() if one.torch_module]
USE_SUPPORTED = f"use a chain of dense layers with {' or '.join(MODULES)}"


class Affine(NamedTuple):
    """offset + scale · value. It costs nothing in fixed point, where it says what codes mean."""

    scale: Array = np.array(1.0)  # for all values, or for each
    offset: Array = np.array(0.0)

    def __call__(self, values: Array) -> Array:
        return np.asarray(self.offset + self.scale * values)

    def then(self, other: "Affine") -> Self:
        return self._replace(scale=self.scale * other.scale, offset=other(self.offset))

    def inverse(self) -> "Affine":
        """It gives zero where the scale is zero."""
        scale = np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale != 0)
        return Affine(scale, -self.offset * scale)


class Clip(NamedTuple):
    """Hold values within bounds. It costs nothing in fixed point, where the inputs saturate."""

    low: Array = np.array(-np.inf)  # for all values, or for each
    high: Array = np.array(np.inf)

    def __call__(self, values: Array) -> Array:
        return np.clip(values, self.low, self.high)

    def stretch(self) -> Affine:
        """From ±1 to the bounds: half their distance, and their middle."""
        return Affine((self.high - self.low) / 2, (self.high + self.low) / 2)


class Layer(NamedTuple):
    """activation(weights · inputs + bias). In fixed point it is the engine's `Dense`."""

    weights: Array  # outputs × inputs
    bias: Array
    activation: str = IDENTITY  # a key of ACTIVATIONS

    def __call__(self, inputs: Array) -> Array:
        return ACTIVATIONS[self.activation].function(self.sums(inputs))

    def sums(self, inputs: Array) -> Array:
        """Before the activation."""
        return np.asarray(inputs @ self.weights.T + self.bias)

    def after(self, first: Affine) -> Self:
        """The layer that does both."""
        return self._replace(weights=self.weights * first.scale, bias=self.sums(first.offset))

    def vjp(self, inputs: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The outputs, and the function that takes a gradient from them back to the inputs."""
        function, sums = ACTIVATIONS[self.activation].function, self.sums(inputs)
        outputs = function(sums)
        slopes = (function(sums + 1e-3) - outputs) * 1e3
        return outputs, lambda gradient: (gradient * slopes) @ self.weights


Operation: TypeAlias = Clip | Layer | Affine


def unsupported(name: object, layer: str, fix: str = USE_SUPPORTED) -> QloomError:
    """The refusal of a network that has any other operation."""
    return QloomError(f"{name} has the layer {layer}, which the engine lacks; {fix}")

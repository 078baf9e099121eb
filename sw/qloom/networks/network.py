"""A policy as a chain of dense layers, in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from qloom.networks.spaces import Actions, Observations
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

Reference: TypeAlias = Callable[[Array], Any]  # the original's action for one row of inputs

FAR = 1e9  # stands for a missing bound among others, and costs float64 little

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "none": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "clip": lambda sums: np.clip(sums, -1, 1),
}


@dataclass(frozen=True)
class Layer:
    """activation(weights · inputs + bias)."""

    weights: Array  # outputs × inputs
    bias: Array
    activation: str = "none"  # a key of ACTIVATIONS

    def sums(self, inputs: Array) -> Array:
        """Before the activation, for a batch of rows."""
        return np.asarray(inputs @ self.weights.T + self.bias)

    def after(self, gain: Array, offset: Array) -> Self:
        """The layer that first scales and shifts each input."""
        return replace(self, weights=self.weights * gain, bias=self.sums(offset))

    def __call__(self, inputs: Array) -> Array:
        return ACTIVATIONS[self.activation](self.sums(inputs))


@dataclass(frozen=True)
class Network:
    """Clip the inputs to `low` and `high`, apply the layers, then `gain` and `offset`."""

    name: str
    observations: Observations
    layers: tuple[Layer, ...]
    actions: Actions
    low: Array | float = -np.inf  # for all inputs, or for each
    high: Array | float = np.inf
    gain: Array | float = 1.0  # for all outputs, or for each
    offset: Array | float = 0.0
    statistics: tuple[Array, Array] | None = None  # the mean and spread that were folded into it
    gives_index: bool = False  # the original gives a choice itself, counted from 0

    def __post_init__(self) -> None:
        if set(self.actions.counts) == {1}:
            raise QloomError(
                f"{self.name} has one output, which leaves nothing to choose; make the action its "
                "first result, or leave out --argmax"
            )
        for number, layer in enumerate(self.layers, 1):
            if not (np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all()):
                raise QloomError(
                    f"layer {number} of {self.name} has a NaN or infinite weight or bias; export "
                    "a checkpoint from before training diverged"
                )

    @property
    def widths(self) -> list[int]:
        """The number of inputs, and of each layer's outputs."""
        return [self.observations.count, *(len(layer.bias) for layer in self.layers)]

    def outputs(self, inputs: Array) -> Array:
        """For a batch of rows from `observations.rows`."""
        values = np.clip(inputs, self.low, self.high)
        for layer in self.layers:
            values = layer(values)
        return np.asarray(values * self.gain + self.offset)

    def chosen(self, inputs: Array) -> Array:
        """The same rows' actions, before they are put in the user's terms."""
        return self.actions.chosen(self.outputs(inputs))

    def choosing(self, actions: Actions) -> Self:
        """The network whose action is the largest of its outputs, in these groups."""
        layers, count = self.layers, self.actions.count
        if self.gives_index:
            actions = replace(actions, firsts=(0,) * len(actions.counts))
        if np.any(self.gain != 1) or np.any(self.offset != 0):
            layers += (Layer(np.eye(count) * self.gain, np.zeros(count) + self.offset),)
        return replace(self, layers=layers, actions=actions, gain=1.0, offset=0.0)

    def bounds(self) -> Array:
        """The least and the most that each output can be, by the last activation."""
        ends = ACTIVATIONS[self.layers[-1].activation](np.array([[-np.inf], [np.inf]]))
        gain = np.broadcast_to(self.gain, self.widths[-1])
        return np.sort(np.where(gain != 0, ends, 0) * gain + self.offset, axis=0)

    def clipped(self, low: Array, high: Array) -> Self:
        """The network whose outputs saturate at these bounds, some of which may be infinite."""
        own = self.bounds()
        if np.allclose(np.clip(own, low, high), own, rtol=1e-6, atol=1e-12):
            return self
        *layers, last = self.layers
        if last.activation != "none":
            layers, last = [*layers, last], Layer(np.eye(len(low)), np.zeros(len(low)))
        low, high = np.clip([low, high], -FAR, FAR)
        middle, half = (low + high) / 2, (high - low) / 2
        inverse = np.divide(1, half, out=np.zeros_like(half), where=half > 0)
        weights = last.weights * (self.gain * inverse)[:, None]
        last = Layer(weights, (last.bias * self.gain + self.offset - middle) * inverse, "clip")
        return replace(self, layers=(*layers, last), gain=half, offset=middle)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one."""
        inputs, batch = self.observations.rows(observations)
        return self.actions.shaped(self.chosen(inputs), batch)

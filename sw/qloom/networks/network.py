"""A policy as a list of operations, in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from qloom.networks.operations import FAR, Affine, Clip, Layer, Operation, unsupported
from qloom.networks.spaces import Actions, Observations
from qloom.support.errors import QloomError
from qloom_model.activations import ACTIVATIONS, CLIP, IDENTITY
from qloom_model.arrays import Array

Reference: TypeAlias = Callable[[Array], Any]  # the original's action for one row of inputs


@dataclass(frozen=True)
class Network:
    """Its operations apply in turn. A Clip may only come first, and an Affine only last."""

    name: str
    observations: Observations
    operations: tuple[Operation, ...]
    actions: Actions
    statistics: Affine | None = None  # the standard deviation and mean that were folded into it
    gives_index: bool = False  # the original gives a choice itself, counted from 0

    def __post_init__(self) -> None:
        if set(self.actions.counts) == {1}:
            raise QloomError(
                f"{self.name} has one output, which leaves nothing to choose; make the action its "
                "first result, or leave out --argmax"
            )
        for one in self.operations:
            if not (isinstance(one, Layer) or one is self.clip or one is self.scaling):
                raise unsupported(self.name, f"{type(one).__name__} between its inputs and outputs")
        for number, layer in enumerate(self.layers, 1):
            if layer.activation not in ACTIVATIONS:
                raise unsupported(self.name, layer.activation)
            if not (np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all()):
                raise QloomError(
                    f"layer {number} of {self.name} has a NaN or infinite weight or bias; export "
                    "a checkpoint from before training diverged"
                )

    @property
    def clip(self) -> Clip:
        """Of the inputs."""
        return first if isinstance(first := self.operations[0], Clip) else Clip()

    @property
    def layers(self) -> list[Layer]:
        """The operations that the engine spends clocks on."""
        return [one for one in self.operations if isinstance(one, Layer)]

    @property
    def scaling(self) -> Affine:
        """Of the outputs."""
        return last if isinstance(last := self.operations[-1], Affine) else Affine()

    @property
    def widths(self) -> list[int]:
        """The number of inputs, and of each layer's outputs."""
        return [self.observations.count, *(len(layer.bias) for layer in self.layers)]

    def made_of(self, *operations: Operation) -> Self:
        return replace(self, operations=operations)

    def outputs(self, values: Array) -> Array:
        """For a batch of rows from `observations.rows`."""
        for operation in self.operations:
            values = operation(values)
        return values

    def chosen(self, inputs: Array) -> Array:
        """The same rows' actions, before they are put in the user's terms."""
        return self.actions.chosen(self.outputs(inputs))

    def choosing(self, actions: Actions) -> Self:
        """The network whose action is the largest of its outputs, in these groups."""
        layers, (scale, offset), count = self.layers, self.scaling, self.actions.count
        if self.gives_index:
            actions = replace(actions, firsts=(0,) * len(actions.counts))
        if np.any(scale != 1) or np.any(offset != 0):
            layers.append(Layer(np.eye(count) * scale, np.zeros(count) + offset))
        return replace(self, operations=(self.clip, *layers), actions=actions)

    def bounds(self) -> Array:
        """The least and the most that each output can be, by the last activation."""
        ends = np.reshape(ACTIVATIONS[self.layers[-1].activation].bounds, (2, 1))
        moves = np.broadcast_to(self.scaling.scale != 0, self.widths[-1])
        return np.sort(self.scaling(np.where(moves, ends, 0)), axis=0)

    def clipped(self, clip: Clip) -> Self:
        """The network whose outputs saturate at these bounds, some of which may be infinite."""
        if np.allclose(clip(self.bounds()), self.bounds(), rtol=1e-6, atol=1e-12):
            return self
        *layers, last = self.layers
        if last.activation != IDENTITY:
            layers, last = self.layers, Layer(np.eye(len(last.bias)), np.zeros(len(last.bias)))
        stretch = Clip(*np.clip(clip, -FAR, FAR)).stretch()
        gain = stretch.inverse().scale
        weights = last.weights * (self.scaling.scale * gain)[:, None]
        bias = (self.scaling(last.bias) - stretch.offset) * gain
        return self.made_of(self.clip, *layers, Layer(weights, bias, CLIP), stretch)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one."""
        inputs, batch = self.observations.rows(observations)
        return self.actions.shaped(self.chosen(inputs), batch)

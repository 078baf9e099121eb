"""Fold a graph of tensor operations into dense layers, as a reader runs it on one observation.

Between activations a tensor is affine in the units before it. So an operation that is linear in its
traced operands need not be understood: it is evaluated on each unit's slope.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from qloom.hw.engine.size import MAX_WIDTH, check_room
from qloom.networks.network import FAR, Layer, Network
from qloom.networks.spaces import Actions, Observations, Shape
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

Kind: TypeAlias = Literal[
    "same",  # the same numbers in the same order, in any shape
    "integer",  # the same, as integers
    "join",  # concatenation
    "subtract",
    "linear",  # any other that is affine in all its traced operands together
    "product",  # affine in one, while the rest are constant
    "dense",  # that, and it treats each row of its first operand alike
    "relu",
    "tanh",
    "rank",  # it keeps the order of the elements, as softmax does
    "argmax",
    "normaliser",  # one number that a row's elements are taken relative to, such as their largest
    "other",
]
Function: TypeAlias = Callable[[Sequence[Array]], Array]  # of the traced operands

MAX_WEIGHTS = 1 << 22  # in one layer


@dataclass(frozen=True)
class Signal:
    """origin + Σ unit · slope, over the units of one depth. Depth 0 is the inputs."""

    depth: int
    origin: Array
    slopes: Array  # for the units so far, each in the origin's shape

    def padded(self, units: int) -> Array:
        missing = np.zeros((units - len(self.slopes), *self.origin.shape))
        return np.concatenate([self.slopes, missing])


@dataclass(frozen=True)
class Ranked:
    """Only the order within each group is known, or, once `chosen`, which is largest."""

    groups: tuple[Signal, ...]
    chosen: bool


@dataclass(frozen=True)
class Refused:
    """No engine computes this. That is an error only if the action depends on it."""

    cause: str
    size: int
    normalises: object = None  # the value that this is the normaliser of
    fix: str = "use a chain of dense layers with ReLU or tanh"


Traced: TypeAlias = Signal | Ranked | Refused


class Trace:
    """The units that a graph has made so far."""

    def __init__(self, name: str, observations: Observations) -> None:
        check_room("inputs", observations.count, MAX_WIDTH, "an engine", "give it fewer")
        self._name, self._observations = name, observations
        self._units: list[list[tuple[Signal, str]]] = []  # by depth, from 1

    def inputs(self, shapes: Sequence[Shape]) -> list[Signal]:
        """Each part of an observation, in the shape that the graph takes it in."""
        counts = np.cumsum([part.count for part in self._observations.parts])
        pairs = zip(np.split(np.eye(counts[-1]), counts[:-1], axis=1), shapes, strict=True)
        return [Signal(0, np.zeros(shape), part.reshape(-1, *shape)) for part, shape in pairs]

    def apply(
        self, kind: Kind, name: str, function: Function, operands: Sequence[Traced], shape: Shape
    ) -> Traced:
        """An operation's result, which has this shape."""
        first, size = operands[0], int(np.prod(shape))
        signals = [one for one in operands if isinstance(one, Signal)]
        relative = len(operands) == 2 and getattr(operands[1], "normalises", None) is first
        if relative and kind == ("product" if isinstance(first, Ranked) else "subtract"):
            kind, operands, signals = "rank", [first], signals[:1]  # as p / Σp, or x − logsumexp(x)
        for one in operands:
            if isinstance(one, Refused):
                return replace(
                    one, size=size, normalises=one.normalises if kind == "same" else None
                )
        refused = Refused(f"has the layer {name}, which the engine lacks", size)
        if size == 1 and kind == ("linear" if isinstance(first, Ranked) else "normaliser"):
            return replace(refused, normalises=first)

        if isinstance(first, Signal) and kind in ("rank", "argmax"):
            first = Ranked(_rows(first), False)
        if isinstance(first, Ranked) or len(signals) < len(operands):
            return _ordered(kind, [first, *operands[1:]], size) or Refused(
                f"has the layer {name} after a softmax or argmax, which must come last", size
            )
        if kind == "same":
            origin, slopes = signals[0].origin, signals[0].slopes
            return Signal(signals[0].depth, origin.reshape(shape), slopes.reshape(-1, *shape))
        if kind in ("relu", "tanh"):
            return self._activate(signals[0], kind)
        if kind in ("product", "dense") and len(signals) > 1:
            return Refused(f"multiplies two of its own values, in {name}", size)
        if kind in ("integer", "normaliser", "other"):
            return refused
        if len({one.depth for one in signals}) > 1:
            return Refused(f"has a skip connection, in {name}", size)
        if (weights := len(signals[0].slopes) * size) > MAX_WEIGHTS * 4 ** (kind != "dense"):
            return Refused(
                f"is too large: {name} has {weights:,} weights, {weights - MAX_WEIGHTS:,} more "
                "than a layer may",
                size,
                fix="train a smaller one",
            )
        return _affine(function, signals, shape, kind == "dense")

    def clip(self, operand: Traced, low: Array, high: Array, name: str) -> Traced:
        """Between constants, either of which may be infinite."""
        if not isinstance(operand, Signal):
            size = operand.size if isinstance(operand, Refused) else 0
            return self.apply("other", name, np.asarray, [operand], (size,))
        # A library writes the largest float for a bound that is not there.
        below, above = np.abs(low) < 1e30, np.abs(high) < 1e30
        if not (below.any() or above.any()):
            return operand
        if (below.all() and not above.any()) or (above.all() and not below.any()):
            sign, end = (1, low) if below.all() else (-1, high)
            return _scaled(self._activate(_scaled(operand, sign, -sign * end), "relu"), sign, end)
        low, high = np.where(below, low, -FAR), np.where(above, high, FAR)
        middle, half = (low + high) / 2, (high - low) / 2
        gain = np.divide(1, half, out=np.zeros_like(half), where=half > 0)
        clipped = self._activate(_scaled(operand, gain, -middle * gain), "clip")
        return _scaled(clipped, half, middle)

    def network(self, result: Traced, shape: Shape) -> Network:
        """The layers that feed a result, which has this shape for a batch of one."""
        if isinstance(result, Refused):
            raise QloomError(f"{self._name} {result.cause}; {result.fix}")
        groups = result.groups if isinstance(result, Ranked) else (result,)
        actions = Actions(shape[1:] if shape[:1] == (1,) else shape)
        if isinstance(result, Ranked):
            actions = Actions.choosing([one.origin.size for one in groups])
        if len({one.depth for one in groups}) > 1:
            raise QloomError(f"the heads of {self._name} differ in depth; give them the same")

        layers, blocks = list[Layer](), [(one, "none") for one in groups]
        wanted: Array | slice = slice(None)
        for depth in reversed(range(groups[0].depth + 1)):
            units = self._count(depth)
            weights = np.hstack([one.padded(units).reshape(units, -1) for one, _ in blocks]).T
            bias = np.concatenate([one.origin.ravel() for one, _ in blocks])
            names = np.concatenate([[name] * one.origin.size for one, name in blocks])
            weights, bias, names = weights[wanted], bias[wanted], np.unique(names[wanted])
            if len(names) > 1:
                raise QloomError(
                    f"{self._name} has {' and '.join(names)} side by side in layer {depth + 1}; "
                    "give each layer one activation"
                )
            if depth:
                blocks, wanted = self._units[depth - 1], self._feeding(weights, depth)
                weights = weights[:, wanted]
            layers.insert(0, Layer(weights, bias, str(names[0])))
        network = Network(self._name, self._observations, tuple(layers), actions)
        return _tidied(replace(network, gives_index=isinstance(result, Ranked) and result.chosen))

    def _feeding(self, weights: Array, depth: int) -> Array:
        """The units of each activation that feeds these weights, or else of the first."""
        sizes = [one.origin.size for one, _ in self._units[depth - 1]]
        used = [part.any() for part in np.split(weights != 0, np.cumsum(sizes)[:-1], axis=1)]
        return np.repeat([used[0] or not any(used), *used[1:]], sizes)

    def _count(self, depth: int) -> int:
        if not depth:
            return self._observations.count
        return sum(one.origin.size for one, _ in self._units[depth - 1])

    def _activate(self, signal: Signal, activation: str) -> Signal:
        shape, size, depth = signal.origin.shape, signal.origin.size, signal.depth + 1
        check_room(
            "values in its widest layer", size, MAX_WIDTH, "an engine", "train a smaller one"
        )
        if len(self._units) < depth:
            self._units.append([])
        before = self._count(depth)
        self._units[depth - 1].append((signal, activation))
        return Signal(
            depth, np.zeros(shape), np.eye(before + size, size, -before).reshape(-1, *shape)
        )


def _rows(signal: Signal) -> tuple[Signal, ...]:
    """Along its last axis that has a length."""
    length = next((count for count in reversed(signal.origin.shape) if count > 1), 1)
    slopes = signal.slopes.reshape(len(signal.slopes), -1, length).swapaxes(0, 1)
    pairs = zip(signal.origin.reshape(-1, length), slopes, strict=True)
    return tuple(Signal(signal.depth, *pair) for pair in pairs)


def _ordered(kind: Kind, operands: Sequence[Traced], size: int) -> Ranked | None:
    """An operation after which only an order or a choice is known."""
    ranked = [one for one in operands if isinstance(one, Ranked)]
    if len(ranked) < len(operands):
        return None
    first = ranked[0]
    if kind == "join" and all(one.chosen for one in ranked):
        return Ranked(tuple(group for one in ranked for group in one.groups), True)
    if kind == "argmax" and size == len(first.groups) and not first.chosen:
        return Ranked(first.groups, True)
    return first if kind in ("same", "integer" if first.chosen else "rank") else None


def _affine(function: Function, signals: Sequence[Signal], shape: Shape, by_rows: bool) -> Signal:
    units, first = max(len(one.slopes) for one in signals), signals[0]
    zero = function([np.zeros_like(one.origin) for one in signals])
    if by_rows and first.origin.shape[-1:] == (first.origin.size,):
        moved = function([first.slopes.reshape(units, -1)])
    else:
        moved = np.array(
            [function(row) for row in zip(*(one.padded(units) for one in signals), strict=True)]
        )
    origin = function([one.origin for one in signals])
    return Signal(first.depth, origin, moved.reshape(units, *shape) - zero)


def _scaled(signal: Signal, gain: Array | float, offset: Array) -> Signal:
    gain, offset = (np.broadcast_to(one, signal.origin.shape) for one in (gain, offset))
    return Signal(signal.depth, signal.origin * gain + offset, signal.slopes * gain)


def _is_diagonal(weights: Array) -> bool:
    return np.array_equal(weights != 0, np.eye(len(weights), dtype=bool))


def _tidied(network: Network) -> Network:
    """With no layer that only clips the inputs, or only scales the outputs."""
    first, *rest = network.layers
    if first.activation == "clip" and _is_diagonal(first.weights) and len(rest) > 0:
        gain = first.weights.diagonal()
        ends = np.sort([(-1 - first.bias) / gain, (1 - first.bias) / gain], axis=0)
        rest[0] = rest[0].after(gain, first.bias)
        network = replace(network, layers=tuple(rest), low=ends[0], high=ends[1])
    *rest, last = network.layers
    if rest and not network.actions.counts and _is_diagonal(last.weights):
        return replace(network, layers=tuple(rest), gain=last.weights.diagonal(), offset=last.bias)
    return network

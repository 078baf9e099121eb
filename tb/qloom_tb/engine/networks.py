"""Random networks that fit a given engine."""

from collections.abc import Sequence

import numpy as np

from qloom.hw.engine.size import MAX_LAYERS, Engine
from qloom_model.activations import ACTIVATIONS
from qloom_model.arrays import Array
from qloom_model.engine import INPUT_BITS, Dense
from qloom_model.requantise import BIAS_BITS, SHIFT_BITS, VALUE_BITS
from qloom_tb.values import biased, codes


def linear(weights: Array, bias: int = 0, shift: int = 0) -> Dense:
    """A layer with no activation, whose neurons all have this bias and shift."""
    return Dense(weights, np.full(len(weights), bias), np.full(len(weights), shift))


def fits(size: Engine, widths: Sequence[int]) -> bool:
    """Whether the engine has room for layers of these widths."""
    return all(needed <= getattr(size, key) for key, needed in size.needs(widths).items())


def random_widths(
    rng: np.random.Generator, size: Engine, layers: int, steps: int = 24
) -> list[int]:
    """For at most so many layers, in few steps. Many end at or beside the edge of a tile."""

    def width() -> int:
        edge = rng.choice([size.rows, size.columns]) * rng.integers(1, 4) + rng.integers(-1, 2)
        anywhere = rng.integers(1, 2 * size.columns + 4)
        return int(np.clip(rng.choice([edge, anywhere]), 1, size.width))

    widths = [width() for _ in range(min(layers, MAX_LAYERS, size.steps, size.tiles) + 1)]
    while not fits(size, widths) or size.needs(widths)["steps"] > max(steps, 2 * layers):
        at = rng.integers(len(widths))
        widths[at] = (widths[at] + 1) // 2
    return widths


def random_layers(
    rng: np.random.Generator, size: Engine, widths: Sequence[int], corners: float = 0.1
) -> list[Dense]:
    """Most neurons use their range and seldom leave it. The share `corners` has any codes."""
    layers, values = list[Dense](), codes(rng, INPUT_BITS, (32, widths[0]))
    for count in widths[1:]:
        weights = codes(rng, size.weight_bits, (count, values.shape[1]))
        reach = np.log2(np.abs(values @ weights.T).max(axis=0) + 1).astype(int)
        typical = rng.random(count) >= corners
        shift = np.maximum(reach - VALUE_BITS + rng.integers(1, 5, count), 0)
        shift = np.where(typical, shift, biased(rng, 0, (1 << SHIFT_BITS) - 1, count))
        bias = np.where(typical, codes(rng, VALUE_BITS - 1, count), codes(rng, BIAS_BITS, count))
        layers.append(Dense(weights, bias, shift, str(rng.choice(list(ACTIVATIONS)))))
        values = layers[-1](values)[0]
    return layers

"""A network as the words of an engine's three tables, and its observations as beats."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from qloom.hw.engine.size import Engine
from qloom_model.activations import ACTIVATIONS
from qloom_model.arrays import Array
from qloom_model.engine import Dense
from qloom_model.requantise import BIAS_BITS


class Tables(NamedTuple):
    """Words of 32 bits, as far as the network fills each table."""

    shapes: Array  # by layer
    biases: Array  # by tile and row
    weights: Array  # by step, row and cell

    @classmethod
    def of(cls, size: Engine, layers: Sequence[Dense], argmax: bool) -> Self:
        size.check_holds(widths(layers))
        shapes, biases, weights = [], [], []
        for layer, (words, tiles) in zip(layers, size.passes(widths(layers)), strict=True):
            outputs, inputs = layer.weights.shape
            shapes.append(ACTIVATIONS[layer.activation].code << 26 | outputs << 13 | inputs)
            word = layer.shift << BIAS_BITS | layer.bias & (1 << BIAS_BITS) - 1
            biases.append(_padded(word, tiles * size.rows).reshape(tiles, size.rows))
            whole = _padded(layer.weights, tiles * size.rows, words * size.columns)
            tiled = whole.reshape(tiles, size.rows, words, size.columns).swapaxes(1, 2)
            weights.append(_cells(size, tiled.reshape(-1, size.rows, size.columns)))
        shapes[-1] |= 1 << 29 | argmax << 28
        return cls(np.array(shapes), np.concatenate(biases), np.concatenate(weights))

    def blocks(self, size: Engine) -> dict[str, Array]:
        """The words to write from each table's address on."""
        rows, cells = 1 << size.row_bits, 1 << size.cell_bits
        return {
            "shapes": self.shapes,
            "biases": _padded(self.biases, len(self.biases), rows).ravel(),
            "weights": _padded(self.weights, len(self.weights), rows, cells).ravel(),
        }


def widths(layers: Sequence[Dense]) -> list[int]:
    """The number of inputs, and of each layer's outputs."""
    return [layers[0].weights.shape[1], *(len(layer.bias) for layer in layers)]


def beats(size: Engine, inputs: Array) -> Array:
    """Rows of input codes as rows of 16-bit lanes, one row a beat."""
    words = -(-inputs.shape[1] // size.columns)
    lanes = _padded(inputs.astype("<i2"), len(inputs), words * size.columns)
    return lanes.reshape(-1, size.columns)


def _padded(values: Array, *shape: int) -> Array:
    padded = np.zeros(shape, values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded


def _cells(size: Engine, weights: Array) -> Array:
    octets = weights.astype("<i4")[..., None].view(np.uint8)
    bits = np.unpackbits(octets, axis=-1, count=size.weight_bits, bitorder="little")
    joined = _padded(bits.reshape(len(weights), size.rows, -1), *bits.shape[:2], 32 * size.cells)
    return np.packbits(joined, axis=-1, bitorder="little").view("<u4")

"""What a network's input codes mean: value = offset + scale · code."""

from typing import Self

import numpy as np

from qloom.networks.operations import Affine, Clip
from qloom_model.arrays import Array
from qloom_model.engine import HIGHEST_INPUT, LOWEST_INPUT

_ONE_HOT = 2.0**-14


class Scales(Affine):
    """For each input of a network."""

    @classmethod
    def of_inputs(cls, box: Clip, one_hot: Array, offsets: Array) -> Self:
        """Codes that saturate at the box. A one-hot is exact, and so is an input with an offset."""
        scale = (box.high - box.low) / (HIGHEST_INPUT - LOWEST_INPUT)
        offset, exact = box.low - LOWEST_INPUT * scale, [one_hot, ~np.isnan(offsets)]
        return cls(np.select(exact, [_ONE_HOT, 1], scale), np.select(exact, [0, offsets], offset))

    def input_codes(self, rows: Array) -> Array:
        """The nearest, saturated."""
        with np.errstate(over="ignore"):
            nearest = np.floor((rows - self.offset) / self.scale + 0.5)
        return np.asarray(np.clip(nearest, LOWEST_INPUT, HIGHEST_INPUT), np.int16)

    def covered(self) -> Clip:
        """The values at which the codes saturate."""
        return Clip(self(np.array(LOWEST_INPUT)), self(np.array(HIGHEST_INPUT)))

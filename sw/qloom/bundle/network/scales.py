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
    def of_inputs(cls, low: Array, high: Array, one_hot: Array) -> Self:
        """Codes that saturate at `low` and `high`, or hold 0 and 1 exactly for a one-hot."""
        scale = (high - low) / (HIGHEST_INPUT - LOWEST_INPUT)
        offset = low - LOWEST_INPUT * scale
        return cls(np.where(one_hot, _ONE_HOT, scale), np.where(one_hot, 0, offset))

    def input_codes(self, rows: Array) -> Array:
        """The nearest, saturated."""
        with np.errstate(over="ignore"):
            nearest = np.floor((rows - self.offset) / self.scale + 0.5)
        return np.asarray(np.clip(nearest, LOWEST_INPUT, HIGHEST_INPUT), np.int16)

    def covered(self) -> Clip:
        """The values at which the codes saturate."""
        return Clip(self(np.array(LOWEST_INPUT)), self(np.array(HIGHEST_INPUT)))

"""What a network's codes mean: value = offset + scale · code."""

from typing import NamedTuple, Self

import numpy as np

from qloom_model.arrays import Array
from qloom_model.engine import HIGHEST_INPUT, LOWEST_INPUT

_ONE_HOT = 2.0**-14


class Scales(NamedTuple):
    """For each input of a network, or each output of a layer."""

    scale: Array
    offset: Array

    @classmethod
    def of_inputs(cls, low: Array, high: Array, hot: Array) -> Self:
        """Codes that saturate at `low` and `high`, or hold 0 and 1 exactly for a one-hot."""
        scale = (high - low) / (HIGHEST_INPUT - LOWEST_INPUT)
        return cls(np.where(hot, _ONE_HOT, scale), np.where(hot, 0, low - LOWEST_INPUT * scale))

    def input_codes(self, rows: Array) -> Array:
        """The nearest, saturated."""
        with np.errstate(over="ignore"):
            nearest = np.floor((rows - self.offset) / self.scale + 0.5)
        return np.asarray(np.clip(nearest, LOWEST_INPUT, HIGHEST_INPUT), np.int16)

    def values(self, codes: Array) -> Array:
        return np.asarray(self.offset + self.scale * codes)

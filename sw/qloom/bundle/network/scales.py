"""What a network's codes mean: value = offset + scale · code."""

from typing import NamedTuple, Self

import numpy as np

from qloom.networks.network import Network
from qloom_model.engine import HIGHEST_INPUT, LOWEST_INPUT
from qloom_model.state import Array

HEADROOM = 2  # an input's range, over that of its calibration data
_ONE_HOT = 2.0**-14


class Scales(NamedTuple):
    """For each input of a network, or each output of a layer."""

    scale: Array
    offset: Array

    @classmethod
    def of_inputs(cls, network: Network, rows: Array) -> Self:
        """Where the network clips an input, saturation is that clip."""
        clipped = np.clip([rows.min(axis=0), rows.max(axis=0)], network.low, network.high)
        middle, half = clipped.mean(axis=0), HEADROOM * np.ptp(clipped, axis=0) / 2
        half[hot := network.observations.hot] = 1
        if (still := half == 0).any():
            # Room to move by its own size, unless that would crowd the others out of the weights.
            pull = np.abs(network.layers[0].weights).max(axis=0) + 1e-30
            usual = np.max(half * pull) or np.inf
            half[still] = np.minimum(np.maximum(1, np.abs(middle)), usual / pull)[still]
        low, high = np.maximum(middle - half, network.low), np.minimum(middle + half, network.high)
        scale = (high - low) / (HIGHEST_INPUT - LOWEST_INPUT)
        return cls(np.where(hot, _ONE_HOT, scale), np.where(hot, 0, low - LOWEST_INPUT * scale))

    def input_codes(self, rows: Array) -> Array:
        """The nearest, saturated."""
        with np.errstate(over="ignore"):
            nearest = np.floor((rows - self.offset) / self.scale + 0.5)
        return np.asarray(np.clip(nearest, LOWEST_INPUT, HIGHEST_INPUT), np.int16)

    def values(self, codes: Array) -> Array:
        return np.asarray(self.offset + self.scale * codes)

"""The fixed-point format that Q values and rewards share."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from fxpmath import Fxp

from qloom_model.arrays import Array

HEADROOM = 4  # early estimates overshoot the optimum
_NOTHING = 1e-300


@dataclass(frozen=True)
class QFormat:
    """Two's complement: a code stands for code · 2^-fraction_bits."""

    bits: int
    fraction_bits: int

    @classmethod
    def fitting(cls, bits: int, optimal_q: Array, rewards: Array) -> Self:
        """The finest format that holds every reward and four times every optimal value."""
        reach = max(HEADROOM * np.nanmax(np.abs(optimal_q)), 2 * np.abs(rewards).max())
        return cls.holding(bits, reach)

    @classmethod
    def holding(cls, bits: int, reach: float) -> Self:
        """The finest format whose range runs from −reach to reach, or to a code short of it."""
        return cls(bits, bits - 1 - math.ceil(math.log2(reach if reach > _NOTHING else 1)))

    @property
    def step(self) -> float:
        """The value of one code."""
        return math.ldexp(1, -self.fraction_bits)

    @property
    def largest(self) -> float:
        """The largest value that it holds."""
        return ((1 << self.bits - 1) - 1) * self.step

    def codes(self, values: Array) -> Array:
        """Round real values to the nearest code."""
        distinct, where = np.unique(values, return_inverse=True)
        scaled = np.ldexp(distinct, self.fraction_bits)
        fixed = Fxp(scaled, signed=True, n_word=self.bits, n_frac=0, rounding="around")
        return np.asarray(fixed.val, np.int32)[where]

    def values(self, codes: Array) -> Array:
        """The real values of codes."""
        return np.asarray(np.ldexp(codes.astype(float), -self.fraction_bits))

"""Block tests of a neuron's parts."""

import numpy as np
import pyuvm

from qloom_model.requantise import BIAS_BITS, SHIFT_BITS, VALUE_BITS, requantise
from qloom_model.state import signed
from qloom_model.tanh import tanh
from qloom_tb.blocks.case import BlockTest
from qloom_tb.blocks.env import Ports
from qloom_tb.values import biased, codes, join, split


@pyuvm.test()
class Sum(BlockTest):
    """Extreme and random terms, against Python's integers."""

    def timing(self) -> Ports:
        self.count, self.bits = self.parameter("N"), self.parameter("BITS")
        return {"terms_i": 0, "sum_o": self.parameter("LEVELS")}

    def draw(self) -> Ports:
        terms = codes(self.rng, self.bits, self.rng.choice([1, self.count]))
        return {"terms_i": join(np.resize(terms, self.count), self.bits)}

    def predict(self, ports: Ports) -> Ports:
        return {"sum_o": sum(split(ports["terms_i"], self.count, self.bits))}


@pyuvm.test()
class Requantise(BlockTest):
    """Any sum, shift and bias, and many that land at an end of the range."""

    def timing(self) -> Ports:
        self.bits = self.parameter("SUM_BITS")
        first = dict.fromkeys(("sum_i", "shift_i", "bias_i", "relu_i"), 0)
        return first | {"value_o": 4, "saturated_o": 4}

    def draw(self) -> Ports:
        total, shift = codes(self.rng, self.bits), biased(self.rng, 0, (1 << SHIFT_BITS) - 1)
        aim = 4 * codes(self.rng, VALUE_BITS) + self.rng.integers(-5, 6)
        bias = aim - (4 * total >> shift) if self.rng.random() < 0.7 else codes(self.rng, BIAS_BITS)
        return {"sum_i": total, "shift_i": shift, "bias_i": bias, "relu_i": codes(self.rng, 1)}

    def predict(self, ports: Ports) -> Ports:
        total, bias = signed(ports["sum_i"], self.bits), signed(ports["bias_i"], BIAS_BITS)
        value, saturated = requantise(
            np.array(total), np.array(ports["shift_i"]), np.array(bias), bool(ports["relu_i"])
        )
        return {"value_o": int(value), "saturated_o": int(saturated)}


@pyuvm.test()
class Tanh(BlockTest):
    """Every segment in turn: at its ends, or anywhere in it."""

    items, _drawn = 3100, 0

    def timing(self) -> Ports:
        return {"value_i": 0, "tanh_o": 6}

    def draw(self) -> Ports:
        self._drawn += 1
        along = [0, 255, int(self.rng.integers(256))][self._drawn % 3]
        return {"value_i": self._drawn << 8 | along}

    def predict(self, ports: Ports) -> Ports:
        return {"tanh_o": int(tanh(np.array(signed(ports["value_i"], VALUE_BITS))))}

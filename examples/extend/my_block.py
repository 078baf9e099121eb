"""A test of your own on one block. Give it TOP=qloom_saturate."""

import pyuvm

from qloom_model.state import signed
from qloom_tb.blocks.case import BlockTest
from qloom_tb.blocks.env import Ports
from qloom_tb.values import codes


@pyuvm.test()
class Saturate(BlockTest):
    """Extreme and random sums."""

    def timing(self) -> Ports:
        self.bits = self.parameter("Q_BITS")
        return {"sum_i": 0, "value_o": 0, "saturated_o": 0}

    def draw(self) -> Ports:
        return {"sum_i": codes(self.rng, self.bits + 18)}

    def predict(self, ports: Ports) -> Ports:
        exact, top = signed(ports["sum_i"], self.bits + 18) >> 16, 1 << self.bits - 1
        value = max(-top, min(exact, top - 1))
        return {"value_o": value, "saturated_o": value != exact}

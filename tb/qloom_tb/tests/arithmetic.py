"""Block tests of the LFSR, the multiplier and the Q update."""

import pyuvm

from qloom_model.lfsr import leap
from qloom_model.state import ONE, signed
from qloom_model.update import NEAREST, update
from qloom_tb.blocks.case import BlockTest
from qloom_tb.blocks.env import Ports
from qloom_tb.values import biased, codes


@pyuvm.test()
class Lfsr(BlockTest):
    """Random words."""

    def timing(self) -> Ports:
        return {"word_i": 0, "word_o": 0}

    def draw(self) -> Ports:
        return {"word_i": codes(self.rng, 64)}

    def predict(self, ports: Ports) -> Ports:
        return {"word_o": leap(signed(ports["word_i"], 64))}


@pyuvm.test()
class Multiply(BlockTest):
    """Extreme and random operands, against Python's integers."""

    def timing(self) -> Ports:
        self.a, self.b = self.parameter("A_BITS"), self.parameter("B_BITS")
        return {"a_i": 0, "b_i": 0, "product_o": 3}

    def draw(self) -> Ports:
        return {"a_i": codes(self.rng, self.a), "b_i": codes(self.rng, self.b)}

    def predict(self, ports: Ports) -> Ports:
        return {"product_o": signed(ports["a_i"], self.a) * signed(ports["b_i"], self.b)}


@pyuvm.test()
class Update(BlockTest):
    """Extreme and random values, with α and γ from 0 to 1."""

    def timing(self) -> Ports:
        self.bits = self.parameter("Q_BITS")
        first = dict.fromkeys(("q_i", "reward_i", "alpha_i", "gamma_i", "noise_i"), 0)
        return first | {"boot_i": 3, "q_o": 8, "saturated_o": 8}

    def draw(self) -> Ports:
        values = {name: codes(self.rng, self.bits) for name in ("q_i", "reward_i", "boot_i")}
        fractions = {name: biased(self.rng, 0, ONE) for name in ("alpha_i", "gamma_i")}
        noise = NEAREST if self.rng.random() < 0.2 else biased(self.rng, 0, ONE - 1)
        return values | fractions | {"noise_i": noise}

    def predict(self, ports: Ports) -> Ports:
        q, reward, boot = (signed(ports[name], self.bits) for name in ("q_i", "reward_i", "boot_i"))
        value, saturated = update(
            q, reward, boot, ports["alpha_i"], ports["gamma_i"], ports["noise_i"], self.bits
        )
        return {"q_o": value, "saturated_o": saturated}

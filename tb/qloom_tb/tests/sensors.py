"""Block tests of what turns a plant's raw words into a state and a reward."""

from fractions import Fraction

import numpy as np
import pyuvm

from qloom_model.binner import binner
from qloom_model.scaler import scaler
from qloom_model.state import signed
from qloom_tb.blocks import coverage
from qloom_tb.blocks.case import BlockTest
from qloom_tb.blocks.env import Ports
from qloom_tb.values import biased


class _WordTest(BlockTest):
    """For a block whose `word_i` has the parameters BITS and SIGNED."""

    def read_word_parameters(self) -> None:
        self.bits, is_signed = self.parameter("BITS"), self.parameter("SIGNED")
        self.sign = "signed" if is_signed else "unsigned"
        self.lowest = -(1 << self.bits - 1) if is_signed else 0
        self.highest = self.lowest + (1 << self.bits) - 1

    def number(self, word: int) -> int:
        """What the low bits of a port or a parameter stand for."""
        return (word - self.lowest) % (1 << self.bits) + self.lowest


@pyuvm.test()
class Binner(_WordTest):
    """Words at and beside every edge, at both ends and anywhere, added to any state."""

    def timing(self) -> Ports:
        self.read_word_parameters()
        self.stride, count = self.parameter("STRIDE"), self.parameter("COUNT")
        edges = self.parameter("EDGES")
        self.edges = [self.number(edges >> n * self.bits) for n in reversed(range(count))]
        return {"word_i": 0, "state_i": 0, "state_o": 0}

    def draw(self) -> Ports:
        near = int(self.rng.choice(self.edges) + self.rng.integers(-1, 2))
        word = near if self.rng.random() < 0.5 else biased(self.rng, self.lowest, self.highest)
        return {"word_i": word, "state_i": biased(self.rng, 0, self.stride - 1)}

    def predict(self, ports: Ports) -> Ports:
        word = self.number(ports["word_i"])
        places = {
            "lowest": word == self.lowest,
            "below an edge": word + 1 in self.edges,
            "at an edge": word in self.edges,
            "highest": word == self.highest,
        }
        for place in filter(places.get, places):
            coverage.binner_word(self.sign, place)
        join = "by or" if self.stride.bit_count() == 1 else "by a sum"
        coverage.binner_join("first" if self.stride == 1 else join)
        state = binner(np.array(word), self.edges, self.stride, np.array(ports["state_i"]))
        return {"state_o": int(state)}


@pyuvm.test()
class Scaler(_WordTest):
    """Words of every size, which round, tie and saturate at both ends."""

    def timing(self) -> Ports:
        self.read_word_parameters()
        self.factor, self.shift = (signed(self.parameter(name), 32) for name in ("FACTOR", "SHIFT"))
        self.code_bits = self.parameter("CODE_BITS")
        return {"word_i": 0, "code_o": 0}

    def draw(self) -> Ports:
        smaller = int(self.rng.integers(self.bits)) * (self.rng.random() < 0.5)
        return {"word_i": biased(self.rng, self.lowest, self.highest) >> smaller}

    def predict(self, ports: Ports) -> Ports:
        word = self.number(ports["word_i"])
        code = scaler(word, self.factor, self.shift, self.code_bits)
        coverage.scaler_code(_outcome(code - word * self.factor / Fraction(2) ** self.shift))
        coverage.scaler_sign(self.sign, "cost" if self.factor < 0 else "reward")
        return {"code_o": code}


def _outcome(error: Fraction) -> str:
    """From how far a code is above the exact product."""
    if abs(error) > 0.5:
        return "too low" if error > 0 else "too high"
    return "a half" if error == 0.5 else "rounded" if error else "exact"

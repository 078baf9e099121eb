"""Block tests of the blocks that hold what the bus loads."""

import itertools

import numpy as np
import pyuvm
from cocotb.triggers import Timer

from qloom.hw import regmap
from qloom_model import schedule
from qloom_model.sampler import BASE_BITS, sample
from qloom_model.schedule import GUARD_BITS
from qloom_model.state import ONE, column_dtype, learner_dtype
from qloom_tb import PERIOD_NS
from qloom_tb.blocks.case import BlockTest
from qloom_tb.blocks.env import Ports, drive
from qloom_tb.values import biased, codes


@pyuvm.test()
class Sampler(BlockTest):
    """Every width of span, with draws at and beside the thresholds."""

    def timing(self) -> Ports:
        return {"base_i": 0, "bits_i": 0, "draw_i": 0, "successor_o": 4, "reward_o": 4}

    async def prepare(self) -> None:
        self.columns = self.parameter("COLUMNS")
        self.table = np.empty(self.columns, column_dtype(np.int32))
        parts = {
            "threshold": biased(self.rng, 0, 2**24 - 1, self.columns),
            "successor": self.rng.integers(
                1 << self.parameter("SUCCESSOR_BITS"), size=(self.columns, 2)
            ),
            "reward": codes(self.rng, self.parameter("Q_BITS"), (self.columns, 2)),
        }
        for name, values in parts.items():
            self.table[name] = values
            await self.load(f"outcome_{name}", values.ravel())

    def draw(self) -> Ports:
        bits = int(self.rng.integers(self.columns.bit_length()))
        draw = biased(self.rng, 0, 2**24 - 1) << 8 | int(self.rng.integers(256))
        return {
            "base_i": int(self.rng.integers(self.columns >> bits)) << bits,
            "bits_i": bits,
            "draw_i": draw,
        }

    def predict(self, ports: Ports) -> Ports:
        successor, reward = sample(
            self.table, ports["base_i"] | ports["bits_i"] << BASE_BITS, ports["draw_i"]
        )
        return {"successor_o": successor, "reward_o": reward}


@pyuvm.test()
class Schedule(BlockTest):
    """Any register values, until the steps run out and ε reaches zero."""

    _PERIOD = 3
    _SPACING = 8  # clocks between two passes of a slot, which the pipeline always exceeds

    def timing(self) -> Ports:
        return {"slot_i": 0, "alpha_o": 2, "gamma_o": 2, "tick_i": 3, "epsilon_o": 3}

    async def prepare(self) -> None:
        self.slots, self.clock = self.parameter("SLOTS"), itertools.count()
        self.learners = np.zeros(self.slots, learner_dtype(np.int64))
        fine = ONE << GUARD_BITS
        most = {
            "alpha": fine,
            "alpha_decay": ONE - 1,
            "epsilon": fine,
            "epsilon_step": fine // 8,
            "countdown": 4,
            "steps_left": 30,
            "gamma": ONE,
        }
        _, stride, registers = regmap.BANKS["schedule"]
        words = np.zeros((self.slots, stride), np.int64)
        for name, (word, _) in registers.items():
            words[:, word] = self.learners[name] = self.rng.integers(
                most[name], size=self.slots, endpoint=True
            )
        drive({"rst_ni": 0, "tick_i": 0, "frozen_i": 0, "period_i": self._PERIOD})
        await Timer(PERIOD_NS, "ns")
        drive({"rst_ni": 1})
        await self.load("schedule", words.ravel())
        self.passes = max(self.slots, self._SPACING)

    def draw(self) -> Ports:
        place = next(self.clock) % self.passes
        return {
            "slot_i": place % self.slots,
            "tick_i": place < self.slots and self.rng.random() < 0.7,
        }

    def predict(self, ports: Ports) -> Ports:
        if (self.env.scoreboard.compared - 1) % self.passes >= self.slots:
            return {}  # no slot passes
        learner = self.learners[ports["slot_i"]]
        before = {"alpha_o": learner["alpha"] >> GUARD_BITS, "gamma_o": learner["gamma"]}
        if ports["tick_i"]:
            schedule.tick(learner, self._PERIOD)
        return before | {"epsilon_o": learner["epsilon"] >> GUARD_BITS}

"""The clock, the reset and the agents of a top."""

from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from pyuvm import uvm_env

from qloom_tb.agents.bus import BusAgent
from qloom_tb.agents.stream import StreamAgent
from qloom_tb.base import PERIOD_NS


class TopEnv(uvm_env):
    """A subclass adds its `size` and its `scoreboard`."""

    size: Any
    scoreboard: Any

    def build_phase(self) -> None:
        self.dut: Any = cocotb.top
        self.bus = BusAgent.create("bus", self)
        self.stream = StreamAgent.create("stream", self)

    def parameter(self, name: str) -> int:
        """Of the design."""
        return int(getattr(self.dut, name).value)

    async def run_phase(self) -> None:
        # The clock starts late, so that nothing samples the design before its reset is low.
        await Timer(PERIOD_NS, "ns")
        Clock(self.dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)

    async def reset(self, clocks: int = 1) -> None:
        """Hold the design in reset."""
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, clocks)
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 1)  # which several lanes take to see it
        self.scoreboard.reset()

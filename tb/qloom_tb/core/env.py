"""The environment around qloom_core."""

from dataclasses import fields
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from pyuvm import uvm_env

from qloom.hw.parameters import Parameters, index_bits
from qloom_tb.agents.bus import BusAgent
from qloom_tb.agents.monitors import ChipActionMonitor, ChipObservationMonitor, TableMonitor
from qloom_tb.agents.stream import StreamAgent
from qloom_tb.base import PERIOD_NS
from qloom_tb.core.scoreboard import Scoreboard


class CoreEnv(uvm_env):
    """A bus agent, a stream agent, monitors inside the core, and the scoreboard."""

    def build_phase(self) -> None:
        dut: Any = cocotb.top
        self.dut = dut
        self.size = Parameters(
            *(int(getattr(dut, field.name.upper()).value) for field in fields(Parameters))
        )
        self.bus = BusAgent.create("bus", self)
        self.stream = StreamAgent.create("stream", self)
        self.scoreboard = Scoreboard.create("scoreboard", self)
        self.scoreboard.size = self.size

        self.actions = ChipActionMonitor.create("actions", self)
        self.observations = ChipObservationMonitor.create("observations", self)
        self.actions.entity = self.observations.entity = dut.u_transfer
        self.tables = [TableMonitor.create(f"table_{name}", self) for name in "ab"]
        for monitor, name in zip(self.tables, "ab", strict=True):
            monitor.entity = getattr(dut.u_agent.u_tables, f"u_{name}")
            monitor.table, monitor.state_bits = name.upper(), index_bits(self.size.states)

    def connect_phase(self) -> None:
        self.actions.ap.connect(self.scoreboard.actions)
        self.observations.ap.connect(self.scoreboard.chip_observations)
        self.stream.actions.ap.connect(self.scoreboard.actions)
        self.stream.observations.ap.connect(self.scoreboard.port_observations)
        for monitor in self.tables:
            monitor.ap.connect(self.scoreboard.writes)

    async def run_phase(self) -> None:
        # The clock starts late, so that nothing samples the core before its reset is low.
        await Timer(PERIOD_NS, "ns")
        Clock(self.dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)

    async def reset(self, clocks: int = 1) -> None:
        """Hold the core in reset."""
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, clocks)
        self.scoreboard.reset()
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 1)

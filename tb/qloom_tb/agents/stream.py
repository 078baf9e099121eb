"""The agent that plays an outside environment on the two AXI4-Stream ports, on cocotb-bus."""

import itertools
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge
from cocotb_bus.drivers import BitDriver, BusDriver
from pyuvm import uvm_agent, uvm_driver, uvm_sequence_item, uvm_sequencer, uvm_tlm_analysis_fifo

from qloom_tb.agents.items import Observation
from qloom_tb.agents.monitors import PortActionMonitor, PortObservationMonitor


class ObservationItem(uvm_sequence_item):
    """An observation to send, after so many idle clocks."""

    def __init__(self, observation: Observation, gap: int = 0) -> None:
        super().__init__("observation")
        self.observation, self.gap = observation, gap


class _Source(BusDriver):
    _signals = ("tvalid", "tready", "tid", "tdata")

    async def _driver_send(self, item: ObservationItem, sync: bool = True) -> None:
        for _ in range(item.gap + sync):
            await RisingEdge(self.clock)
        self.bus.tid.value, self.bus.tdata.value = item.observation.slot, item.observation.data
        self.bus.tvalid.value = 1
        taken = False
        while not taken:
            await FallingEdge(self.clock)
            taken = bool(self.bus.tready.value)
            await RisingEdge(self.clock)
        self.bus.tvalid.value = 0


class ObservationDriver(uvm_driver):
    """Drives `s_axis`. Items that follow each other without a gap go out on successive clocks."""

    async def run_phase(self) -> None:
        top: Any = cocotb.top
        source = _Source(top, "s_axis", top.aclk, case_insensitive=False)
        source.bus.tvalid.value = source.bus.tid.value = source.bus.tdata.value = 0
        while True:
            source.append(await self.seq_item_port.get_next_item())
            self.seq_item_port.item_done()


class StreamAgent(uvm_agent):
    """A sequence takes each Action from `requests`, and answers with an ObservationItem."""

    def build_phase(self) -> None:
        top: Any = cocotb.top
        self._ready, self._clock = top.m_axis_tready, top.aclk
        self.sequencer = uvm_sequencer("sequencer", self)
        self.driver = ObservationDriver.create("driver", self)
        self.actions = PortActionMonitor.create("actions", self)
        self.observations = PortObservationMonitor.create("observations", self)
        self.actions.entity = self.observations.entity = cocotb.top
        self.requests = uvm_tlm_analysis_fifo("requests", self)
        self._ready.value = 1

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)
        self.actions.ap.connect(self.requests.analysis_export)

    def stall(self, rng: np.random.Generator) -> None:
        """Hold `m_axis_tready` low at random, now and then for long enough to stop every slot."""
        high, low = rng.integers(1, 12, 61), rng.choice([1, 1, 1, 2, 3, 7, 70], 61)
        pattern = itertools.cycle(zip(high.tolist(), low.tolist(), strict=True))
        BitDriver(self._ready, self._clock, pattern).start()

"""The agent on the two AXI4-Stream ports, on cocotb-bus."""

import itertools
from typing import Any, ClassVar

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge
from cocotb_bus.drivers import BitDriver, BusDriver
from pyuvm import uvm_agent, uvm_driver, uvm_sequence_item, uvm_sequencer, uvm_tlm_analysis_fifo

from qloom_tb.agents.items import Beat
from qloom_tb.agents.monitors import Monitor
from qloom_tb.base import Mismatch, clock


class BeatItem(uvm_sequence_item):
    """A beat to send, after so many idle clocks."""

    def __init__(self, data: int, slot: int = 0, gap: int = 0) -> None:
        super().__init__("beat")
        self.data, self.slot, self.gap = data, slot, gap


class _Source(BusDriver):
    _signals, _optional_signals = ("tvalid", "tready", "tdata"), ("tid",)

    def offer(self, item: BeatItem, valid: bool) -> None:
        self.bus.tvalid.value, self.bus.tdata.value = valid, item.data
        if hasattr(self.bus, "tid"):
            self.bus.tid.value = item.slot

    async def _driver_send(self, item: BeatItem, sync: bool = True) -> None:
        wait, taken = item.gap + sync, False
        while not taken:
            self.offer(item, wait <= 0)
            await FallingEdge(self.clock)
            taken, wait = wait <= 0 and bool(self.bus.tready.value), wait - 1
            if not self.entity.aresetn.value:
                self.clear()
                taken = True
            await RisingEdge(self.clock)
        self.bus.tvalid.value = 0


class StreamDriver(uvm_driver):
    """Drives `s_axis`. Items with no gap go out on successive clocks, and a reset drops them."""

    async def run_phase(self) -> None:
        top: Any = cocotb.top
        source = _Source(top, "s_axis", top.aclk, case_insensitive=False)
        source.offer(BeatItem(0), False)
        while True:
            source.append(await self.seq_item_port.get_next_item())
            self.seq_item_port.item_done()


class StreamMonitor(Monitor):
    """The beats on one port, each of which must hold still until it is taken."""

    signals: ClassVar = {name: f"t{name}" for name in ("valid", "ready", "data")}
    optional: ClassVar = {"slot": "tid", "last": "tlast"}
    _held: Beat | None = None

    def decode(self, bus: Any) -> Beat | None:
        slot, last = (
            int(getattr(bus, one).value) if hasattr(bus, one) else 0 for one in self.optional
        )
        offered = self._held.offered if self._held else clock()
        beat = Beat(int(bus.data.value), slot, bool(last), offered)
        if self._held not in (None, beat):
            raise Mismatch(f"{self.port} changed from {self._held} to {beat} before it was taken")
        self._held = None if bus.ready.value else beat
        return None if self._held else beat

    def idle(self, in_reset: bool) -> None:
        if self._held and not in_reset:
            raise Mismatch(f"{self.port} withdrew {self._held} before it was taken")
        self._held = None


class StreamAgent(uvm_agent):
    """Runs sequences of BeatItem, which may take each Beat that came out from `answers`."""

    def build_phase(self) -> None:
        top: Any = cocotb.top
        self._ready, self._clock = top.m_axis_tready, top.aclk
        self.sequencer = uvm_sequencer("sequencer", self)
        self.driver = StreamDriver.create("driver", self)
        self.inputs = StreamMonitor.create("inputs", self)
        self.outputs = StreamMonitor.create("outputs", self)
        self.inputs.entity = self.outputs.entity = cocotb.top
        self.inputs.port, self.outputs.port = "s_axis", "m_axis"
        self.answers = uvm_tlm_analysis_fifo("answers", self)
        self._ready.value = 1

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)
        self.outputs.ap.connect(self.answers.analysis_export)

    def stall(self, rng: np.random.Generator) -> None:
        """Hold `m_axis_tready` low at random, now and then for long enough to stop every slot."""
        high, low = rng.integers(1, 12, 61), rng.choice([1, 1, 1, 2, 3, 7, 70], 61)
        pattern = itertools.cycle(zip(high.tolist(), low.tolist(), strict=True))
        BitDriver(self._ready, self._clock, pattern).start()

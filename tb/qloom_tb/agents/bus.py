"""The AXI4-Lite agent, on cocotbext-axi."""

import itertools
import logging
from collections import deque
from functools import partial

import cocotb
import numpy as np
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp
from pyuvm import (
    uvm_agent,
    uvm_analysis_port,
    uvm_driver,
    uvm_monitor,
    uvm_sequence_item,
    uvm_sequencer,
    uvm_subscriber,
)

from qloom_tb.agents.items import Access
from qloom_tb.agents.monitor import Handshake
from qloom_tb.agents.wiring import Wiring, locate
from qloom_tb.base import Mismatch

_PAYLOADS = {"aw": "addr", "w": "data strb", "b": "resp", "ar": "addr", "r": "data resp"}


class BusItem(uvm_sequence_item):
    """A block write of `data`, or a block read of `length` bytes into it."""

    def __init__(self, address: int, data: bytes = b"", length: int = 0) -> None:
        super().__init__("access")
        self.address, self.data, self.length = address, data, length
        self.refused = False  # set by the driver, also if a reset cut it short


class BusDriver(uvm_driver):
    """The master."""

    def build_phase(self) -> None:
        wiring = Wiring.of(self)
        locate(f"{wiring.bus}_awvalid")
        logging.getLogger(f"cocotb.{cocotb.top._name}.{wiring.bus}").setLevel(logging.ERROR)
        bus = AxiLiteBus.from_prefix(cocotb.top, wiring.bus, case_insensitive=False)
        clock, reset = locate(wiring.clock), locate(wiring.reset)
        self.master = AxiLiteMaster(bus, clock, reset, reset_active_level=False)

    def stall(self, rng: np.random.Generator, share: float) -> None:
        """Pause each of the five channels at random, in this share of clocks."""
        for name in _PAYLOADS:
            side = self.master.read_if if "r" in name else self.master.write_if
            pauses = itertools.cycle((rng.random(97) < share).tolist())
            getattr(side, f"{name}_channel").set_pause_generator(pauses)

    async def transfer(self, item: BusItem) -> BusItem:
        """Carry out an item. Called beside the sequencer, it makes reads and writes overlap."""
        if item.length:
            response = await self.master.read(item.address, item.length)
            item.data = response.data if response else b""
        else:
            response = await self.master.write(item.address, item.data)
        item.refused = not response or response.resp != AxiResp.OKAY
        return item

    async def run_phase(self) -> None:
        while True:
            await self.transfer(await self.seq_item_port.get_next_item())
            self.seq_item_port.item_done()


class _Channel(Handshake):
    def decode(self, *values: int) -> tuple[int, ...]:
        return values


class BusMonitor(uvm_monitor):
    """Checks each channel's handshake, and publishes each Access on `ap` once it is answered."""

    advances = 0  # accesses so far, but for those that poll

    def build_phase(self) -> None:
        self.ap = uvm_analysis_port("ap", self)
        self._requests = {name: deque[tuple[int, ...]]() for name in ("aw", "w", "ar")}
        self._recent: deque[int] = deque(maxlen=2)
        self._links = []
        for name, payload in _PAYLOADS.items():
            channel = _Channel(name, self)
            channel.prefix = f"{Wiring.of(self).bus}_{name}"
            channel.signals = "valid", "ready", *payload.split()
            take = (
                self._requests[name].append if name in self._requests else partial(self._end, name)
            )
            self._links.append((channel, uvm_subscriber.uvm_AnalysisImp(f"of_{name}", self, take)))

    def connect_phase(self) -> None:
        for channel, export in self._links:
            channel.ap.connect(export)

    def reset(self) -> None:
        """Forget the requests that a reset left unanswered."""
        for waiting in self._requests.values():
            waiting.clear()

    def _end(self, name: str, response: tuple[int, ...]) -> None:
        *read, status, _, waited = response
        queues = [self._requests[one] for one in (("aw", "w") if name == "b" else ("ar",))]
        if not all(queues) or status not in (AxiResp.OKAY, AxiResp.SLVERR):
            raise Mismatch(f"the response {status} on {name} answers no request, or is no answer")
        address, offered, _ = queues[0].popleft()
        data, strobes, data_offered = (*read, 0, offered) if read else queues[1].popleft()[:3]
        self.advances += address not in self._recent
        self._recent.append(address)
        lead = data_offered - offered
        self.ap.write(Access(not read, address, data, strobes, status != 0, offered, lead, waited))


class BusAgent(uvm_agent):
    """Runs sequences of BusItem. A passive one has only its `monitor`."""

    def build_phase(self) -> None:
        super().build_phase()
        self.monitor = BusMonitor.create("monitor", self)
        if self.active():
            self.sequencer = uvm_sequencer("sequencer", self)
            self.driver = BusDriver.create("driver", self)

    def connect_phase(self) -> None:
        if self.active():
            self.driver.seq_item_port.connect(self.sequencer.seq_item_export)

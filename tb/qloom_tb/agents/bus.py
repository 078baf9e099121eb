"""The AXI4-Lite agent, on cocotbext-axi."""

import itertools
import logging
from typing import Any

import cocotb
import numpy as np
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp
from pyuvm import uvm_agent, uvm_driver, uvm_sequence_item, uvm_sequencer


class BusItem(uvm_sequence_item):
    """A block write of `data`, or a block read of `length` bytes into it."""

    def __init__(self, address: int, data: bytes = b"", length: int = 0) -> None:
        super().__init__("access")
        self.address, self.data, self.length = address, data, length
        self.refused = False  # set by the driver


class BusDriver(uvm_driver):
    """The master on `s_axi`."""

    blocks = 0  # transferred so far

    def build_phase(self) -> None:
        top: Any = cocotb.top
        logging.getLogger(f"cocotb.{top._name}.s_axi").setLevel(logging.WARNING)
        bus = AxiLiteBus.from_prefix(top, "s_axi", case_insensitive=False)
        self.master = AxiLiteMaster(bus, top.aclk, top.aresetn, reset_active_level=False)

    def stall(self, rng: np.random.Generator, share: float) -> None:
        """Pause each of the five channels at random, in this share of clocks."""
        write, read = self.master.write_if, self.master.read_if
        for channel in (
            write.aw_channel,
            write.w_channel,
            write.b_channel,
            read.ar_channel,
            read.r_channel,
        ):
            channel.set_pause_generator(itertools.cycle((rng.random(97) < share).tolist()))

    async def run_phase(self) -> None:
        while True:
            item = await self.seq_item_port.get_next_item()
            if item.length:
                response = await self.master.read(item.address, item.length)
                item.data = response.data
            else:
                response = await self.master.write(item.address, item.data)
            item.refused = response.resp != AxiResp.OKAY
            self.blocks += 1
            self.seq_item_port.item_done()


class BusAgent(uvm_agent):
    """Runs sequences of BusItem."""

    def build_phase(self) -> None:
        self.sequencer = uvm_sequencer("sequencer", self)
        self.driver = BusDriver.create("driver", self)

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)

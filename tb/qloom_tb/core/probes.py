"""Monitors of the on-chip environment's streams and of the Q tables' write ports, on cocotb-bus."""

from typing import Any, ClassVar

import cocotb
from cocotb.triggers import FallingEdge, ValueChange
from cocotb_bus.monitors import BusMonitor
from pyuvm import uvm_analysis_port, uvm_monitor

from qloom_tb.agents.items import NEWEST, Action, Observation, TableWrite
from qloom_tb.base import split


class _Sampler(BusMonitor):
    """Calls back on each clock in which `valid` is not zero, and sleeps through the others.

    It samples in mid-clock, where every simulator has settled.
    """

    def __init__(self, monitor: "Monitor", callback: Any) -> None:
        self._signals, self._optional_signals = monitor.signals, monitor.optional
        self._idle = monitor.idle
        top: Any = cocotb.top
        reset_n = top.aresetn if monitor.reset_n is None else monitor.reset_n
        super().__init__(
            monitor.entity,
            monitor.port,
            top.aclk,
            reset_n=reset_n,
            callback=callback,
            case_insensitive=False,
        )

    async def _monitor_recv(self) -> None:
        middle, wake = FallingEdge(self.clock), ValueChange(self.bus.valid)
        while True:
            await middle
            if self.in_reset:
                self._idle(in_reset=True)
            elif int(self.bus.valid.value):
                self._recv(self.bus)
            else:
                self._idle(in_reset=False)
                await wake


class Monitor(uvm_monitor):
    """Publishes on `ap` what `decode` makes of each beat. An X or a Z in a beat is an error."""

    signals: ClassVar[dict[str, str]]  # the name used here: the name in `entity`
    optional: ClassVar[dict[str, str]] = {}  # those that it may lack
    entity: Any  # set by the parent
    port = ""  # what its signals' names begin with
    first_slot = 0  # of the entity's lane
    reset_n: Any = None  # of that lane, if it is not the top's

    def build_phase(self) -> None:
        self.ap = uvm_analysis_port("ap", self)

    def decode(self, bus: Any) -> Any:
        """The item in this clock, or None."""
        raise TypeError(f"{type(self).__name__} must define decode")

    def idle(self, in_reset: bool) -> None:
        """Called in reset, and when `valid` falls."""

    async def run_phase(self) -> None:
        _Sampler(self, self._publish)

    def _publish(self, bus: Any) -> None:
        if (item := self.decode(bus)) is not None:
            self.ap.write(item)


class ChipActionMonitor(Monitor):
    """Actions into the on-chip environment."""

    signals: ClassVar = {
        name: f"action_{name}_i" for name in ("valid", "slot", "state", "index", "reset")
    }

    def decode(self, bus: Any) -> Action:
        return Action(
            self.first_slot + int(bus.slot.value),
            int(bus.state.value),
            int(bus.index.value),
            bool(bus.reset.value),
        )


class ChipObservationMonitor(Monitor):
    """Observations out of the on-chip environment."""

    signals: ClassVar = {
        name: f"observation_{name}_o" for name in ("valid", "slot", "state", "reward", "terminated")
    }

    def decode(self, bus: Any) -> Observation:
        return Observation(
            self.first_slot + int(bus.slot.value),
            int(bus.state.value),
            bus.reward.value.to_signed(),
            bool(bus.terminated.value),
        )


class TableMonitor(Monitor):
    """The pipeline's writes to one Q table."""

    signals: ClassVar = {"valid": "we_i", "row": "waddr_i", "data": "wdata_i"}
    table: str  # these are set by the parent too
    state_bits: int

    def decode(self, bus: Any) -> TableWrite:
        enables, actions = int(bus.valid.value), len(bus.valid)
        cells = split(int(bus.data.value), actions, len(bus.data) // actions)
        slot, state = divmod(int(bus.row.value), 1 << self.state_bits)
        return TableWrite(
            self.first_slot + slot,
            self.table,
            state,
            {n: cell for n, cell in enumerate(cells) if enables >> n & 1},
        )


class CellMonitor(Monitor):
    """The pipeline's writes to the actors' newest values."""

    signals = TableMonitor.signals
    action_bits: int  # set by the parent too

    def decode(self, bus: Any) -> TableWrite:
        banks, bank = len(bus.valid), int(bus.valid.value).bit_length() - 1
        table, pair = divmod(int(bus.row.value) * banks + bank, banks << len(bus.row) - 1)
        state, action = divmod(pair, 1 << self.action_bits)
        value = split(int(bus.data.value), banks, len(bus.data) // banks)[bank]
        return TableWrite(NEWEST, "AB"[table], state, {action: value})

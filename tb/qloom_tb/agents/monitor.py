"""The base of every monitor of a top.

All sample in mid-clock, where every simulator has settled, and from one coroutine, which is what
makes the bench fast.
"""

from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from cocotb.triggers import FallingEdge
from pyuvm import uvm_analysis_port, uvm_monitor, uvm_root

from qloom_tb.agents.wiring import Wiring, find, locate, reader
from qloom_tb.base import Mismatch, clock

_WATCHING: WeakKeyDictionary[Any, dict[str, list[Any]]] = WeakKeyDictionary()  # by test and clock


class Monitor(uvm_monitor):
    """Publishes on `ap` what `decode` makes of each clock in which the first signal is not zero."""

    signals: tuple[str, ...]  # an X or a Z in one of them is then an error
    optional: ClassVar[tuple[str, ...]] = ()  # those that read as zero where they are missing
    prefix: str  # set by the parent: what their paths begin with
    reset: str | None = None  # the path of their reset, if it is not the top's

    def build_phase(self) -> None:
        self.ap = uvm_analysis_port("ap", self)

    def decode(self, *values: int) -> Any:
        """The item that the signals' values make."""
        raise TypeError(f"{type(self).__name__} must define decode")

    def end_of_elaboration_phase(self) -> None:
        self.handles = [
            (find if name in self.optional else locate)(self.prefix + name) for name in self.signals
        ]
        self._readers = [(lambda: "0") if one is None else reader(one) for one in self.handles]
        self._valid, self._idle = self._readers[0], "0" * len(self.handles[0])
        self._reset_n = reader(locate(self.reset or Wiring.of(self).reset))

    async def run_phase(self) -> None:
        name = Wiring.of(self).clock
        samplers = _WATCHING.setdefault(uvm_root().uvm_test_top, {}).setdefault(name, [])
        samplers.append(self.sample)
        if len(samplers) == 1:
            middle = FallingEdge(locate(name))
            while True:
                await middle
                for sample in samplers:
                    sample()

    def sample(self) -> None:
        if self._valid() != self._idle and self._reset_n() == "1":
            self.ap.write(self.decode(*self._values()))

    def _values(self) -> list[int]:
        try:
            return [int(bits(), 2) for bits in self._readers]
        except ValueError:
            pairs = zip(self.signals, self._readers, strict=True)
            name, bits = next((name, bits()) for name, bits in pairs if bits().strip("01"))
            raise Mismatch(f"{self.prefix}{name} is undefined: {bits}") from None


class Handshake(Monitor):
    """Its signals are valid, ready and a payload, which must hold still until it is taken.

    `decode` gets the payload, the clock in which it was offered, and the clocks that it waited.
    """

    _held: list[int] | None = None

    def sample(self) -> None:
        if self._held is None and self._valid() == "0":
            return
        held, self._held = self._held, None
        if self._reset_n() != "1":
            return
        if self._valid() == "0":
            raise Mismatch(f"{self.prefix}{self.signals[0]} fell before {held} was taken")
        _, ready, *payload = self._values()
        if held is None:
            self._offered, self._waited = clock(), 0
        elif payload != held:
            raise Mismatch(f"{self.prefix}* changed from {held} to {payload} before it was taken")
        if ready:
            self.ap.write(self.decode(*payload, self._offered, self._waited))
        else:
            self._held = payload
            self._waited += 1

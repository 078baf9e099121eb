"""Load a network into an engine and read its counters, over any transport."""

from collections.abc import Sequence

from qloom.hw.engine import regmap
from qloom.hw.engine.size import Engine
from qloom.hw.engine.tables import Tables
from qloom.hw.transport import Bus, BusError, read_words, write_words
from qloom_model.engine import Dense

ID = 0x514E0001
COUNTERS = "observations", "saturated_inputs", "saturations"
_POLLS = 100_000


class EngineDriver:
    """An engine of the size that it says it has."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        if (found := self.get("id")) != ID:
            raise BusError(f"the id is {found:#x} and a network engine's is {ID:#x}; check the bus")
        self.size = Engine.of_verilog(lambda name: self.get(name.lower()))

    def get(self, name: str) -> int:
        """A register's value."""
        return int(read_words(self.bus, regmap.REGISTERS[name][0]))

    def set(self, name: str, value: int) -> None:
        """Write a register."""
        write_words(self.bus, regmap.REGISTERS[name][0], value)

    def pause(self) -> None:
        """Take no more observations, and let the present one end."""
        self.set("enable", 0)
        if all(self.get("status") for _ in range(_POLLS)):
            raise BusError("the engine is still busy; finish its observation and take its results")

    def load(self, layers: Sequence[Dense], argmax: bool) -> None:
        """Replace the network, and zero the counters. One that does not fit changes nothing."""
        blocks = Tables.of(self.size, layers, argmax).blocks(self.size)
        self.pause()
        for table, words in blocks.items():
            write_words(self.bus, regmap.TABLES[table][0], words)
        self.set("clear", 1)
        self.set("enable", 1)

    def counters(self) -> dict[str, int]:
        """Each of COUNTERS."""
        return {name: self.get(name) for name in COUNTERS}

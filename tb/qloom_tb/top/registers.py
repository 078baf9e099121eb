"""A register map in pyuvm's register layer, with the two sequences that pyuvm lacks."""

from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import TypeAlias

from pyuvm import (
    uvm_access_e,
    uvm_check_e,
    uvm_endianness_e,
    uvm_reg,
    uvm_reg_adapter,
    uvm_reg_block,
    uvm_reg_bus_op,
    uvm_reg_field,
    uvm_sequencer,
    uvm_status_e,
)

from qloom_tb.agents.bus import BusItem

Fields: TypeAlias = Mapping[str, tuple[int, int, str, int | None]]  # as in a regmap's FIELDS

# Between them, every two bits of a word take all four pairs of values.
_STRIPES = 0, 0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF
PATTERNS = *_STRIPES, *(word ^ 0xFFFFFFFF for word in _STRIPES)


class _Adapter(uvm_reg_adapter):
    def reg2bus(self, rw: uvm_reg_bus_op) -> BusItem:
        if rw.kind == uvm_access_e.UVM_READ:
            return BusItem(rw.addr, length=4)
        return BusItem(rw.addr, rw.data.to_bytes(4, "little"))

    def bus2reg(self, item: BusItem, rw: uvm_reg_bus_op) -> None:
        rw.data = int.from_bytes(item.data, "little")
        rw.status = uvm_status_e.UVM_NOT_OK if item.refused else uvm_status_e.UVM_IS_OK


class Registers(uvm_reg_block):
    """The shared registers, and a core's banks for some slots. Each word is one, by its name."""

    def __init__(
        self,
        regmap: ModuleType,
        sequencer: uvm_sequencer,
        known: Mapping[str, int],
        *banks: tuple[str, int],
    ) -> None:
        """`known` gives the values after reset that depend on the design, or else they are 0."""
        super().__init__("registers")
        self.map = self.create_map("map", 0, 4, uvm_endianness_e.UVM_LITTLE_ENDIAN)
        self.named: dict[str, uvm_reg] = {}
        for name, (address, _) in regmap.REGISTERS.items():
            self._add(name, address, regmap.FIELDS[name], known.get(name, 0))
        for bank, slot in banks:
            base, stride, registers = regmap.BANKS[bank]
            for name, (word, bits) in registers.items():
                address = base + 4 * (slot * stride + word)
                self._add(f"{bank}_{slot}_{name}", address, {name: (0, bits, "RW", None)}, None)
        self.lock_model()
        self.map.set_sequencer(sequencer, _Adapter("adapter"))
        self.map.set_auto_predict(True)

    def _add(self, name: str, address: int, fields: Fields, otherwise: int | None) -> None:
        for first in range(0, max(low + bits for low, bits, *_ in fields.values()), 32):
            register = self.named[name + "_high" * (first > 0)] = uvm_reg(f"{name}_{first}", 32)
            register.configure(self)
            end = 0
            for label, (low, bits, access, reset) in fields.items():
                reset, width = otherwise if reset is None else reset, min(32, bits - first)
                known, end = reset is not None, low + width
                uvm_reg_field(label).configure(
                    register, width, low, access, False, (reset or 0) >> first, known, False, False
                )
            if end < 32:
                spare = uvm_reg_field("reserved")
                spare.configure(register, 32 - end, end, "RO", False, 0, True, False, False)
            self.map.add_reg(register, address + first // 8)

    def writable(self) -> Iterator[str]:
        """The registers that hold what is written."""
        return (
            name for name, one in self.named.items() if one.get_fields()[0].get_access() == "RW"
        )

    async def check(self, *names: str) -> None:
        """Read these, and log an error for any that differs from its mirror."""
        for name in names:
            status = await self.named[name].mirror(uvm_check_e.UVM_CHECK)
            assert status == uvm_status_e.UVM_IS_OK, f"a read of {name} was refused"

    async def check_reset(self, banks: bool = True) -> None:
        """After a reset: the shared registers have their reset values, and banks are unchanged."""
        shared = [name for name, one in self.named.items() if one.get_fields()[0].has_reset()]
        for name in shared:
            self.named[name].reset()
        await self.check(*(self.named if banks else shared))

    async def bash(self, name: str, legal: Sequence[int] | None = None) -> None:
        """Write patterns and read each back. A value that is not `legal` must be refused."""
        register, values = self.named[name], list(PATTERNS)
        if legal:
            values = [max(legal[0] - 1, 0), legal[-1] + 1, *(legal[0] | 1 << n for n in range(32))]
            values += legal[0], legal[-1]
        for value in values:
            before = register.get_mirrored_value()
            accepted = await register.write(value) == uvm_status_e.UVM_IS_OK
            assert accepted == (not legal or value in legal), f"{name} answered {value:#x} wrongly"
            if not accepted:
                register.predict(before)
            await self.check(name)

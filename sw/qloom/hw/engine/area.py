"""What an engine takes of a part, and which engines a part holds."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from qloom.hw.engine.size import MAX_LAYERS, Engine
from qloom.hw.parameters import index_bits
from qloom.hw.parts import DEFAULT_PART, PARTS, Area, Part
from qloom.support.errors import QloomError
from qloom_model.activations import ACTIVATIONS
from qloom_model.requantise import VALUE_BITS

_FULLEST = 0.85  # the share of a part's flip-flops beyond which a placer struggles


def area(size: Engine, part: Part) -> Area:
    """The most block RAMs and DSPs that it takes, and the flip-flops that it needs to be placed.

    LUTs are left out, because they run out later.
    """
    memories = _memories(size, part)
    small_bits = sum(words * bits for words, bits in memories if not part.rams(words, bits))
    # Fitted to Yosys's counts for engines of 1 × 4 to 8 × 16, with a register on each port.
    flip_flops = 550 + 1200 * size.rows + 130 * size.columns
    flip_flops += 7 * size.multipliers * (VALUE_BITS + size.weight_bits) // 2
    return Area(
        flip_flops=round((flip_flops + small_bits * part.family.small_ram_cost) / _FULLEST),
        block_rams=sum(part.rams(words, bits) for words, bits in memories),
        dsps=size.multipliers * part.dsps(VALUE_BITS, size.weight_bits),
    )


def _memories(size: Engine, part: Part) -> list[tuple[int, int]]:
    """The words and bits of each memory that may be a block RAM."""
    weights, biases = [(size.steps, 32)] * size.cells, (size.tiles, 32)
    row = [*weights, biases, *(one.table for one in ACTIVATIONS.values() if one.table)]
    values = [(2 * _depth(size.width, size.columns), VALUE_BITS)] * size.columns
    shapes, results = (MAX_LAYERS, 30), (_depth(size.width, size.rows), size.rows * VALUE_BITS)
    return [*row * size.rows, *values, shapes, *[results] * (not part.family.distributed)]


@dataclass(frozen=True)
class Room:
    """Where an engine must fit."""

    part: Part = PARTS[DEFAULT_PART]
    block_rams: int | None = None  # in place of the part's

    def engines(
        self, widths: Sequence[int], multipliers: Sequence[int], weight_bits: Sequence[int]
    ) -> list[Engine]:
        """The fastest that fits, at each width of weights that fits. Refuses if there is none.

        The first of `multipliers` is the fastest, and the first of `weight_bits` the narrowest.
        """
        shapes = _shapes(widths, multipliers, weight_bits[0], self.part)
        best = next(filter(self._holds, shapes), None)
        if best is None:
            raise QloomError(self._refusal(widths, multipliers, weight_bits[0]))
        return list(filter(self._holds, (replace(best, weight_bits=bits) for bits in weight_bits)))

    def check(self, size: Engine, fix: str) -> None:
        """Refuse an engine that is built already, if it has too many block RAMs or DSPs."""
        self._limits.check_fits(lambda part: area(size, part)._replace(flip_flops=0), fix)

    @property
    def _limits(self) -> Part:
        if self.block_rams is None:
            return self.part
        room = self.part.room
        if self.part == PARTS[DEFAULT_PART]:  # it stands for an FPGA that qloom does not list
            room = Area(*[10**9] * len(room))
        return replace(self.part, title="FPGA", room=room._replace(block_rams=self.block_rams))

    def _holds(self, size: Engine) -> bool:
        return not self._limits.shortage(area(size, self.part))

    def _refusal(self, widths: Sequence[int], multipliers: Sequence[int], bits: int) -> str:
        """What the smallest engine lacks, and what would fit."""

        def least(part: Part) -> Area:
            areas = (area(size, part) for size in _shapes(widths, multipliers, bits, part))
            return min(areas, key=lambda one: (one.block_rams, one.flip_flops))

        fix = self._smaller(widths, multipliers[0], bits)
        if not _shapes(widths, multipliers, bits, self.part):
            return f"the network has more weights than an engine can address; {fix}"
        if self.block_rams is None:
            fix = self.part.advice(least, fix)
        shortage = self._limits.shortage(least(self.part))
        return f"with weights of {bits} bits, the network {shortage}; {fix}"

    def _smaller(self, widths: Sequence[int], multipliers: int, bits: int) -> str:
        """A change that would make the network fit."""

        def fits(widths: Sequence[int], counts: Sequence[int]) -> bool:
            return any(map(self._holds, _shapes(widths, counts, bits, self.part)))

        fewer = _powers_of_two(multipliers)
        for count in fewer:
            if fits(widths, [count]):
                return f"give --multipliers {count}"
        for most in _powers_of_two(max(widths[1:-1], default=0)):
            if fits([widths[0], *(min(one, most) for one in widths[1:-1]), widths[-1]], fewer):
                return f"shrink its hidden layers to {most} values"
        return "give more --block-rams" if self.block_rams else "give it fewer inputs and outputs"


def _shapes(
    widths: Sequence[int], multipliers: Sequence[int], bits: int, part: Part
) -> list[Engine]:
    """The engines that hold these layers, from the fastest."""
    block = min(words for words, _ in part.family.ram_shapes)
    found = []
    for count in multipliers:
        for shape in Engine.shapes(widths, count, bits):
            with suppress(QloomError):  # its bus cannot address so many weights
                found.append(shape.holding(widths, block))
    return found


def _powers_of_two(most: int) -> list[int]:
    """From the largest that is at most this, down to 1."""
    return [1 << n for n in reversed(range(most.bit_length()))]


def _depth(width: int, per_word: int) -> int:
    """The words of a memory that holds a layer's values."""
    return 1 << index_bits(math.ceil(width / per_word))

"""The parameters of qloom_engine: their limits, what they hold, and how long a network takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import mul
from typing import ClassVar, Self

from qloom.hw.parameters import Size, index_bits
from qloom.support.errors import QloomError
from qloom_model.activations import ACTIVATIONS, IDENTITY
from qloom_model.engine import INPUT_BITS

MAX_LAYERS, MAX_WIDTH, MAX_ROWS, MAX_COLUMNS = 16, 4096, 16, 256
_BLOCK = 512  # the 32-bit words in a block RAM
_LOOKUP_BLOCKS = sum(-(-one.table[0] // _BLOCK) for one in ACTIVATIONS.values())  # in each row


@dataclass(frozen=True)
class Engine(Size):
    """The size of an engine. The defaults are the reference engine."""

    top: ClassVar = "qloom_engine"

    rows: int = 8
    columns: int = 16
    weight_bits: int = 8
    width: int = 256
    steps: int = 1024
    tiles: int = 512

    def __post_init__(self) -> None:
        for what, count, fewest, most in [
            ("rows", self.rows, 1, MAX_ROWS),
            ("columns", self.columns, 1, MAX_COLUMNS),
            ("bits in a weight", self.weight_bits, 8, 18),
            ("inputs or outputs in a layer", self.width, 1, MAX_WIDTH),
            ("steps", self.steps, 2, 1 << 22 - self.row_bits - self.cell_bits),
            ("tiles", self.tiles, 2, 1 << 16 - self.row_bits),
        ]:
            if not fewest <= count <= most:
                raise QloomError(
                    f"an engine holds {fewest} to {most:,} {what}, not {count:,}; choose a size "
                    "in that range"
                )
        if self.columns % self.rows:
            raise QloomError(f"{self.columns} columns are no multiple of {self.rows} rows")

    @property
    def multipliers(self) -> int:
        return self.rows * self.columns

    @property
    def beat_bits(self) -> int:
        """The width of `s_axis_tdata`."""
        return INPUT_BITS * self.columns

    @property
    def cells(self) -> int:
        """The bus words that hold a row's weights for one step."""
        return -(-self.columns * self.weight_bits // 32)

    @property
    def row_bits(self) -> int:
        return (self.rows - 1).bit_length()

    @property
    def cell_bits(self) -> int:
        return (self.cells - 1).bit_length()

    @property
    def block_rams(self) -> int:
        """At most so many of 18 kbit, as an ECP5 has them."""
        tables = self.cells * -(-self.steps // _BLOCK) + -(-self.tiles // _BLOCK) + _LOOKUP_BLOCKS
        return self.rows * tables + self.columns * (self.width > 32 * self.columns)

    @classmethod
    def fitting(cls, widths: Sequence[int], multipliers: int, weight_bits: int) -> Self:
        """The fastest for layers of these widths, with the rest of its block RAMs as spare room."""
        check_shape(widths)
        shapes = [
            cls(rows, multipliers // rows, weight_bits)
            for rows in range(MAX_ROWS, 0, -1)
            if multipliers % rows**2 == 0 and 0 < multipliers <= rows * MAX_COLUMNS
        ]
        if not shapes:
            raise QloomError(
                f"{multipliers} multipliers make no tile; give 1 to {MAX_COLUMNS}, or a power of "
                f"two up to {MAX_ROWS * MAX_COLUMNS:,}"
            )
        linear = [IDENTITY] * (len(widths) - 1)
        best = min(shapes, key=lambda one: one.clocks(widths, linear, False))
        _, steps, tiles = (-(-count // _BLOCK) * _BLOCK for count in best.needs(widths).values())
        width = max(256, 1 << index_bits(max(widths)))
        return cls(best.rows, best.columns, weight_bits, width, steps, tiles)

    def passes(self, widths: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each layer's words of inputs, and its tiles."""
        for inputs, outputs in pairwise(widths):
            yield -(-inputs // self.columns), -(-outputs // self.rows)

    def needs(self, widths: Sequence[int]) -> dict[str, int]:
        """The least `width`, `steps` and `tiles` that hold a network."""
        words, tiles = zip(*self.passes(widths), strict=True)
        return {"width": max(widths), "steps": sum(map(mul, words, tiles)), "tiles": sum(tiles)}

    def check_holds(self, widths: Sequence[int]) -> None:
        """Refuse a network that is too large, and say by how much."""
        check_shape(widths)
        needs, fix = self.needs(widths), "export it with an engine of its own"
        for key, what in [
            ("width", "values in its widest layer"),
            ("steps", f"steps of {self.multipliers} weights"),
            ("tiles", f"tiles of {self.rows} outputs"),
        ]:
            check_room(what, needs[key], getattr(self, key), "this engine", fix)

    def check_like(self, other: Self) -> None:
        """Refuse an engine whose tables are laid out otherwise."""
        own, theirs = (
            f"{one.rows} × {one.columns} multipliers and weights of {one.weight_bits} bits"
            for one in (self, other)
        )
        if own != theirs:
            raise QloomError(
                f"the engine has {own}, and the network is for {theirs}; export it with --engine"
            )

    def clocks(self, widths: Sequence[int], activations: Sequence[str], argmax: bool) -> int:
        """From offering an observation to an idle engine until its last result is offered."""
        drain = 12 + (self.columns - 1).bit_length()
        group, clock = self.columns // self.rows, 3
        ready: Sequence[int] = range(2, 2 + MAX_WIDTH)  # when each word of inputs can be issued
        for (words, tiles), name in zip(self.passes(widths), activations, strict=True):
            for word in range(words):
                clock = max(clock + 1, ready[word])
            ends = [clock + n * words + drain + ACTIVATIONS[name].clocks for n in range(tiles)]
            ready = [ends[min(n + group, tiles) - 1] + 1 for n in range(0, tiles, group)]
            clock += (tiles - 1) * words
        if argmax:
            return ends[-1] + 3 + index_bits(self.rows)
        return max(end + 3 + widths[-1] - n * self.rows for n, end in enumerate(ends))


def check_shape(widths: Sequence[int]) -> None:
    """Refuse what no engine holds."""
    fix = "train a smaller one"
    check_room("layers", len(widths) - 1, MAX_LAYERS, "an engine", fix)
    check_room("values in its widest layer", max(widths), MAX_WIDTH, "an engine", fix)


def check_room(what: str, needed: int, held: int, holder: str, fix: str) -> None:
    """The one way to say that a network is too large."""
    if needed > held:
        raise QloomError(
            f"the network is too large: it needs {needed:,} {what} and {holder} has room for "
            f"{held:,}, which is {needed - held:,} ({needed / held - 1:.0%}) too many; {fix}"
        )


# The smallest engine, and some in which little is a power of two.
AWKWARD_ENGINES = (
    Engine(1, 1, 8, 1, 2, 2),
    Engine(1, 3, 18, 9, 150, 60),
    Engine(3, 6, 11, 40, 200, 50),
    Engine(4, 4, 16, 32, 256, 64),
)

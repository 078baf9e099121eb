"""The parameters of qloom_core, and their limits."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

from qloom.support.errors import QloomError

MAX_SLOTS, MAX_LANES = 256, 32
_MAX_CELLS = 1 << 22  # in one table's window, over all slots


def index_bits(count: int) -> int:
    """The width of an index into so many things, as the RTL derives it."""
    return max(1, (count - 1).bit_length())


@dataclass(frozen=True)
class Size:
    """Of the core or of the engine. Each field is a parameter of the RTL."""

    top: ClassVar[str]  # the module that has these parameters

    @classmethod
    def of_verilog(cls, value: Callable[[str], int]) -> Self:
        """From a function that gives each parameter by its name in the RTL."""
        casts: dict[str, Any] = {one.name: one.type for one in fields(cls)}
        return cls(*(cast(value(name.upper())) for name, cast in casts.items()))

    def verilog(self) -> dict[str, int]:
        """By their names in the RTL."""
        return {name.upper(): int(value) for name, value in asdict(self).items()}


@dataclass(frozen=True)
class Parameters(Size):
    """The size of a core. The defaults are the reference core."""

    top: ClassVar = "qloom_core"

    states: int = 16
    actions: int = 8
    slots: int = 32
    q_bits: int = 24
    columns: int = 512
    lanes: int = 1
    shared: bool = False  # the slots are actors

    def __post_init__(self) -> None:
        cells = self.table_words << index_bits(self.tables)
        for what, count, fewest, most in [
            ("states", self.states, 1, 1 << 16),
            ("actions", self.actions, 1, 64),
            ("slots in a lane", self.slots, 1, MAX_SLOTS),
            ("bits in a Q value", self.q_bits, 8, 32),
            ("outcome columns", self.columns, 2, 1 << 20),
            ("lanes", self.lanes, 1, MAX_LANES),
            ("slots over all lanes", self.learners, 1, 1024),
            ("cells in a table", self.table_words, 1, 1 << 20),
            ("cells over all slots", cells, 1, _MAX_CELLS),
        ]:
            if not fewest <= count <= most:
                raise QloomError(
                    f"a core holds {fewest} to {most:,} {what}, not {count:,}; choose a size in "
                    "that range, or train with --backend model"
                )
        if self.lanes > 1 and self.shared:
            raise QloomError("actors run in one lane; leave out the lanes or the actors")
        if self.lanes > 1 and self.slots != 1 << index_bits(self.slots):
            raise QloomError(f"lanes cannot have {self.slots} slots; give a power of two from 2")

    @property
    def learners(self) -> int:
        """The slots over all lanes."""
        return self.lanes * self.slots

    @property
    def tables(self) -> int:
        """The tables in each of the two Q windows. Actors have the newest and the stale one."""
        return 2 if self.shared else self.learners

    @property
    def row_words(self) -> int:
        """The bus words that one state's row spans."""
        return 1 << index_bits(self.actions)

    @property
    def table_words(self) -> int:
        """The bus words that one learner's table spans."""
        return self.row_words << index_bits(self.states)

    @classmethod
    def fitting(
        cls, states: int, actions: int, columns: int, q_bits: int, actors: int = 0, lanes: int = 1
    ) -> Self:
        """A core for a problem. Sizes are rounded up, so that similar problems share a build."""
        cls(states, actions, 2, q_bits, max(columns, 2), lanes)  # refuses in the user's own numbers
        states, actions, columns = (1 << index_bits(count) for count in (states, actions, columns))
        states, columns = max(states, cls.states), max(columns, cls.columns)
        room = _MAX_CELLS // (states * actions) >> (lanes - 1).bit_length()
        slots = max(cls.slots, 1 << index_bits(actors)) if actors else min(cls.slots, room)
        return cls(states, actions, slots, q_bits, columns, lanes, bool(actors))

    def check_holds(
        self, states: int, actions: int, columns: int, slots: int, q_bits: int, shared: bool
    ) -> None:
        """Refuse work that this core is too small for, or of the wrong kind."""
        if shared != self.shared:
            raise QloomError(
                "the core's slots are actors that share a table; train with --actors"
                if self.shared
                else "the core's slots are learners; leave out --actors, or build it with --actors"
            )
        for what, needed, held in [
            ("states", states, self.states),
            ("actions", actions, self.actions),
            ("outcome columns", columns, self.columns),
            ("actors" if shared else "learners", slots, self.learners),
        ]:
            if needed > held:
                raise QloomError(
                    f"the job has {needed:,} {what} and the core holds {held:,}; use a larger core"
                )
        if q_bits != self.q_bits:
            raise QloomError(f"the core's Q values have {self.q_bits} bits; train with that width")


# The smallest cores, and some in which no size is a power of two.
AWKWARD_SIZES = (
    Parameters(1, 1, 1, 8, 2),
    Parameters(5, 3, 3, 11, 37),
    Parameters(3, 17, 6, 32, 200),
    Parameters(5, 3, 2, 11, 37, lanes=3),
    Parameters(1, 1, 1, 8, 2, shared=True),
    Parameters(5, 3, 19, 32, 37, shared=True),
)

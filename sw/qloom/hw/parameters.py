"""The parameters of qloom_core, and their limits."""

from dataclasses import asdict, dataclass
from typing import Self

from qloom.errors import QloomError

_MAX_CELLS = 1 << 22  # in one table's window, over all slots


def index_bits(count: int) -> int:
    """The width of an index into so many things, as the RTL derives it."""
    return max(1, (count - 1).bit_length())


@dataclass(frozen=True)
class Parameters:
    """The size of a core. The defaults are the reference core."""

    states: int = 16
    actions: int = 8
    slots: int = 32
    q_bits: int = 24
    columns: int = 512

    def __post_init__(self) -> None:
        for what, count, fewest, most in [
            ("states", self.states, 1, 1 << 16),
            ("actions", self.actions, 1, 64),
            ("slots", self.slots, 1, 256),
            ("bits in a Q value", self.q_bits, 8, 32),
            ("outcome columns", self.columns, 2, 1 << 20),
            ("cells in a table", self.table_words, 1, 1 << 20),
            ("cells over all slots", self.table_words << index_bits(self.slots), 1, _MAX_CELLS),
        ]:
            if not fewest <= count <= most:
                raise QloomError(
                    f"a core holds {fewest} to {most:,} {what}, not {count:,}; choose a size in "
                    "that range, or train with --backend model"
                )

    @property
    def row_words(self) -> int:
        """The bus words that one state's row spans."""
        return 1 << index_bits(self.actions)

    @property
    def table_words(self) -> int:
        """The bus words that one learner's table spans."""
        return self.row_words << index_bits(self.states)

    @classmethod
    def fitting(cls, states: int, actions: int, columns: int, q_bits: int) -> Self:
        """A core for a problem. Sizes are rounded up, so that similar problems share a build."""
        cls(states, actions, 1, q_bits, max(columns, 2))  # refuses in the problem's own numbers
        states, actions, columns = (1 << index_bits(count) for count in (states, actions, columns))
        states, columns = max(states, cls.states), max(columns, cls.columns)
        return cls(
            states, actions, min(cls.slots, _MAX_CELLS // (states * actions)), q_bits, columns
        )

    def check_holds(
        self, states: int, actions: int, columns: int, learners: int, q_bits: int
    ) -> None:
        """Refuse work that this core is too small for."""
        for what, needed, held in [
            ("states", states, self.states),
            ("actions", actions, self.actions),
            ("outcome columns", columns, self.columns),
            ("learners", learners, self.slots),
        ]:
            if needed > held:
                raise QloomError(
                    f"the job has {needed:,} {what} and the core holds {held:,}; use a larger core"
                )
        if q_bits != self.q_bits:
            raise QloomError(f"the core's Q values have {self.q_bits} bits; train with that width")

    def verilog(self) -> dict[str, int]:
        """By their names in the RTL."""
        return {name.upper(): value for name, value in asdict(self).items()}


ULX3S = Parameters(states=64, columns=1024)  # the board's default

# The smallest core, and two in which no size is a power of two.
AWKWARD_SIZES = (
    Parameters(1, 1, 1, 8, 2),
    Parameters(5, 3, 3, 11, 37),
    Parameters(3, 17, 6, 32, 200),
)

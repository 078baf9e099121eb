"""What the monitors see."""

from typing import NamedTuple


class Action(NamedTuple):
    """A beat from the agent. A request for a reset has state and action zero."""

    slot: int
    state: int
    action: int
    reset: bool


class Observation(NamedTuple):
    """A beat from an environment."""

    slot: int
    state: int
    reward: int = 0
    terminated: bool = False
    truncated: bool = False


class TableWrite(NamedTuple):
    """A write to one row of a Q table."""

    slot: int
    table: str  # "A" or "B"
    state: int
    cells: dict[int, int]  # by action

"""What the monitors see."""

from typing import NamedTuple

from qloom.hw.streams import Action, Observation

__all__ = ["LATE", "NEWEST", "Action", "Observation", "TableWrite"]

NEWEST, LATE = 0, 1  # the slots of the actors' tables, as on the bus


class TableWrite(NamedTuple):
    """A write to one row of a Q table."""

    slot: int
    table: str  # "A" or "B"
    state: int
    cells: dict[int, int]  # by action

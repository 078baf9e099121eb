"""What the monitors see."""

from typing import NamedTuple

from qloom.hw.streams import Action, Observation

__all__ = ["LATE", "NEWEST", "Action", "Beat", "Observation", "TableWrite"]

NEWEST, LATE = 0, 1  # the slots of the actors' tables, as on the bus


class Beat(NamedTuple):
    """One transfer on a stream port."""

    data: int
    slot: int  # `tid`, or 0 on a port with none
    last: bool
    offered: int  # the clock in which it was first valid


class TableWrite(NamedTuple):
    """A write to one row of a Q table."""

    slot: int
    table: str  # "A" or "B"
    state: int
    cells: dict[int, int]  # by action

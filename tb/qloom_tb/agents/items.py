"""What the monitors see."""

from typing import NamedTuple

from qloom.hw.streams import Action, Observation

__all__ = ["Access", "Action", "Beat", "Observation", "Reset", "TableWrite"]


class Access(NamedTuple):
    """One word on the bus."""

    write: bool
    address: int
    data: int
    strobes: int
    refused: bool
    offered: int  # the clock in which its address was first valid
    lead: int  # clocks from then until a write's data was
    waited: int  # clocks for which its response was held up


class Beat(NamedTuple):
    """One transfer on a stream port."""

    data: int
    slot: int  # `tid`, or 0 on a port with none
    last: bool
    offered: int  # the clock in which it was first valid
    waited: int  # clocks, until it was taken


class Reset(NamedTuple):
    """The design was reset."""

    busy: bool


class TableWrite(NamedTuple):
    """A write to one row of a Q table."""

    slot: int
    table: str  # "A" or "B"
    state: int
    cells: dict[int, int]  # by action

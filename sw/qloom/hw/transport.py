"""What a driver needs of a way to its bus."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from qloom.support.errors import QloomError
from qloom_model.arrays import Array


class BusError(QloomError):
    """The core refused an access, or raised an error event."""


class Bus(Protocol):
    """Block access to an AXI4-Lite port. A refused access raises BusError."""

    def read(self, address: int, words: int) -> Array:
        """Read so many uint32 words from a byte address."""

    def write(self, address: int, words: Array) -> None:
        """Write uint32 words from a byte address on."""


class Transport(Bus, Protocol):
    """The core's bus, and its interrupt."""

    def wait(self) -> None:
        """Return once `irq` is high."""


def write_words(bus: Bus, address: int, values: ArrayLike) -> None:
    """Write the low 32 bits of each integer."""
    bus.write(address, np.asarray(values, np.int64).astype(np.uint32).ravel())


def read_words(bus: Bus, address: int, *shape: int) -> Array:
    """Read an array of unsigned words, as int64."""
    return bus.read(address, math.prod(shape)).astype(np.int64).reshape(shape)

"""What a bundle's hardware must hold and do, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from qloom.bundle.manifest import Manifest
from qloom.hw import tops
from qloom.hw.parts import Part
from qloom_model.arrays import Array

OUTPUTS = "bench/outputs.hex"
OUTPUT_BITS = 64  # of a line in that file


class Golden(ABC):
    """A manifest, and the numbers that go with it."""

    manifest: Manifest
    templates: ClassVar[str]  # the folder of those that are the kind's own

    @property
    @abstractmethod
    def module(self) -> tuple[str, dict[str, int]]:
        """The module that the top wraps, and its parameters."""

    @property
    @abstractmethod
    def input_bits(self) -> int:
        """Of a line in the bench's inputs."""

    @abstractmethod
    def images(self) -> dict[str, str]:
        """The text of each memory image, by its path."""

    @abstractmethod
    def responses(self, inputs: list[int]) -> list[int]:
        """The beats that must come out when these go in."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """For the templates: `about`, `registers` and `patience`, and the kind's own.

        `helpers` may list modules that the top holds beside the one that it wraps.
        """

    @abstractmethod
    def routable(self, part: Part) -> dict[str, Any]:
        """Its size, for the routed figures. Refuses one that the part cannot hold."""

    def timed(self, fmax_mhz: float | None) -> dict[str, Any]:
        """The figures that follow from a clock, if the part gives one."""
        return {}

    @property
    def ports(self) -> list[tops.Port]:
        return tops.ports(*self.module)

    @property
    def connections(self) -> dict[str, str]:
        """The top's signal for each port of the module that it wraps."""
        return {port.name: port.name for port in self.ports}


def hex_lines(words: Iterable[int], bits: int) -> str:
    """As $readmemh takes them."""
    return "".join(f"{word & (1 << bits) - 1:0{(bits + 3) // 4}x}\n" for word in words)


def joined(cells: Array, bits: int) -> list[int]:
    """Each row as one number, with its first cell in the lowest bits."""
    flags = (cells.astype(np.int64)[..., None] >> np.arange(bits) & 1).astype(np.uint8)
    packed = np.packbits(flags.reshape(len(cells), -1), axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def image(cells: Array, bits: int, rows: int) -> str:
    """A row a line, and zeros up to so many rows."""
    return hex_lines(joined(cells, bits) + [0] * (rows - len(cells)), bits * cells.shape[1])

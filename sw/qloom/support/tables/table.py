"""A table as cells of text, before any column has a meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from qloom.support.errors import QloomError

TEXT = np.dtypes.StringDType()
HEAD = 120  # rows in which a table must begin
BLOCK = 512  # rows: few enough to die before the garbage collector has to walk them


@dataclass(frozen=True)
class Table:
    """Rows that are padded with blank cells to one width."""

    name: str
    cells: NDArray[Any]  # (rows, columns)
    numbers: NDArray[Any]  # of each row, as a spreadsheet shows it
    lengths: NDArray[Any]  # how many cells each row of a text file had
    delimiter: str = ""  # only a text file has one
    headed: bool = False  # whether the first row is known to name the columns
    levels: int = 0  # how many of the first columns are a frame's index

    def rows(self, which: Any) -> Self:
        """The rows of a slice or a mask."""
        if not isinstance(which, slice) and which.all():
            return self
        kept = {name: getattr(self, name)[which] for name in ("cells", "numbers", "lengths")}
        return replace(self, **kept)

    def blocks(self, column: int) -> Iterator[list[str]]:
        """A column's cells, a few at a time, since Python's strings take much more memory."""
        for start in range(0, len(self.cells), BLOCK):
            yield self.cells[start : start + BLOCK, column].tolist()

    def transposed(self) -> Self:
        width, height = self.cells.shape
        numbers, lengths = np.arange(height) + 1, np.full(height, width)
        return replace(self, cells=self.cells.T, numbers=numbers, lengths=lengths, levels=0)

    def refuse(self, row: Any, fault: str) -> NoReturn:
        raise QloomError(f"{self.name}, row {self.numbers[row]}: {fault}")


def plain(name: str) -> str:
    """A name in lower case, with a prime spelt out and with no punctuation or remark."""
    text = re.sub(r"(?<=\S)\s*[(\[].*", "", name[:200].casefold().strip())
    text = re.sub(r"^'(.*)'$", r"\1", text)
    return re.sub(r"[\W_]", "", re.sub("['′\u2019]$", "prime", text))


def matches(pattern: str, name: str) -> bool:
    """Whether the plain form of a name fits a regular expression."""
    return bool(re.fullmatch(pattern, plain(name)))

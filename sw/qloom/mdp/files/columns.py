"""The named columns of a long table, read in blocks so that a million rows stay small."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from qloom.errors import QloomError
from qloom.mdp.files import sheets
from qloom.mdp.files.sheets import Header
from qloom_model.state import Array

MAX_ROWS = 1 << 24
_BLOCK = 512  # rows: few enough to die before the garbage collector has to walk them


class Column(NamedTuple):
    """Cells, and which of them each row holds. A column of labels has each distinct cell once."""

    texts: list[str]
    codes: Array


class Table(NamedTuple):
    """The rows below a header."""

    path: Path
    numbers: Array  # of the rows, from 1
    columns: dict[str, Column]

    def refuse(self, row: int, fault: str) -> NoReturn:
        raise QloomError(f"{self.path}, row {self.numbers[row]}: {fault}")

    def refuse_cell(self, name: str, code: int, fault: str) -> NoReturn:
        """At the first row that holds this cell."""
        texts, codes = self.columns[name]
        self.refuse(int((codes == code).argmax()), f"the {name} {texts[code]!r:.40} {fault}")


def read(
    path: Path, header: Header, numeric: Collection[str], optional: Collection[str] = ()
) -> Table:
    """Blank rows, comments and repeats of the header are left out."""
    width = sheets.filled(header.cells)
    needed = 1 + max(at for name, at in header.columns.items() if name not in optional)
    first = min(header.columns.values())
    coders: dict[str, dict[str, int]] = {
        name: defaultdict(count().__next__) for name in header.columns if name not in numeric
    }
    codes: dict[str, list[Array]] = {name: [] for name in coders}
    texts: dict[str, list[str]] = {name: [] for name in numeric}
    numbers = []

    def fitted(row: list[str], number: int) -> list[str] | None:
        used = sheets.filled(row)
        if not used or row[:width] == header.cells[:width]:
            return None
        if row[0].lstrip().startswith("#") and not needed <= used <= width:
            return None
        if len(row) < needed or used > width:
            fix = (
                "is the file cut short?" if used < width else "quote a cell that holds a delimiter"
            )
            raise QloomError(f"{path}, row {number} has {used} cells and the header {width}; {fix}")
        return (row + [""] * width)[:width]

    with sheets.rows(path, header.delimiter) as rows:
        body, start = islice(rows, header.row, None), header.row + 1
        while block := list(islice(body, _BLOCK)):
            kept, start = np.arange(start, start + len(block)), start + len(block)
            if start > MAX_ROWS:
                raise QloomError(f"{path} has over {MAX_ROWS:,} rows; give fewer")
            cells = list(zip(*block, strict=False))
            odd = set(map(len, block)) != {width} or {"", header.cells[first]} & set(cells[first])
            if odd:
                tidy = list(map(fitted, block, kept.tolist()))
                kept = kept[[row is not None for row in tidy]]
                cells = list(zip(*filter(None, tidy), strict=True)) or [()] * width
            numbers.append(kept)
            for name, at in header.columns.items():
                if name in texts:
                    texts[name] += cells[at]
                else:
                    codes[name].append(
                        np.fromiter(map(coders[name].__getitem__, cells[at]), np.int32)
                    )
    if not sum(map(len, numbers)):
        raise QloomError(f"{path} has no rows below its header; fill it")
    columns = {name: Column(list(coders[name]), np.concatenate(codes[name])) for name in codes}
    columns |= {name: Column(own, np.arange(len(own))) for name, own in texts.items()}
    return Table(path, np.concatenate(numbers), columns)

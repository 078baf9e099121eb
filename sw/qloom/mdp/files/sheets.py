"""A text file as rows of cells, numbered as a spreadsheet shows them."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from qloom.errors import QloomError
from qloom.mdp.files.options import check_file

SUFFIXES = ".csv", ".tsv", ".txt"
DELIMITERS = "\t;,| "  # those that may also stand inside a cell come last
HEAD = 100  # rows in which the table must begin
_WIDEST = 200  # columns among which the named ones must be


class Header(NamedTuple):
    """Where a table's columns are."""

    delimiter: str
    row: int
    cells: list[str]
    columns: dict[str, int]  # of those that were recognised


@contextmanager
def rows(path: Path, delimiter: str) -> Iterator[Iterator[list[str]]]:
    """Every row, blank ones too."""
    check_file(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = map(str.strip, file) if delimiter == " " else file
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            yield reader
        except UnicodeDecodeError as error:
            raise QloomError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            raise QloomError(
                f"{path}, row {reader.line_num}: {error}; check the quotes here and above"
            ) from error


def head(path: Path, delimiter: str) -> list[list[str]]:
    """The first rows, under a delimiter that may be the wrong one."""
    with rows(path, delimiter) as reader:
        found: list[list[str]] = []
        with suppress(csv.Error):
            found.extend(islice(reader, HEAD))
        return found


def filled(row: Sequence[str]) -> int:
    """The row's width up to its last cell that is not blank."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def best_header(path: Path, names: Mapping[str, str]) -> Header:
    """The early row that names the most columns. `names` gives each a pattern for `matches`."""
    best = Header(",", 0, [], {})
    for delimiter in DELIMITERS:
        for number, cells in enumerate(head(path, delimiter), 1):
            columns = {
                name: at
                for at, cell in enumerate(cells[:_WIDEST])
                if re.search(r"[^\d.,+-]", cell)
                for name, pattern in names.items()
                if matches(pattern, cell)
            }
            if len(columns) > len(best.columns):
                best = Header(delimiter, number, cells, columns)
    return best


def check_header(path: Path, header: Header, names: Mapping[str, str]) -> None:
    """Refuse a header in which two columns could be the same one."""
    for name, pattern in names.items():
        twins = [cell for cell in header.cells if matches(pattern, cell)]
        if len(twins) > 1:
            raise QloomError(
                f"{path}, row {header.row}: {twins[0]!r} and {twins[1]!r} could both be the "
                f"column {name}; rename one"
            )


def matches(pattern: str, cell: str) -> bool:
    """Whether a name fits, once in lower case with a prime spelt out and no mark or remark."""
    text = re.sub(r"(?<=\S)\s*[(\[].*", "", cell.casefold().strip())
    text = re.sub(r"^'(.*)'$", r"\1", text)
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", re.sub("['′\u2019]$", "prime", text))))

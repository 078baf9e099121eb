"""Where a Q-table stands in a sheet, and whether its first row and first column are labels."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple, NoReturn

from qloom.bundle.table.policy import MAX_CELLS
from qloom.errors import QloomError
from qloom.mdp.files import outcomes, sheets
from qloom.mdp.files.numbers import looks_numeric
from qloom.mdp.spelling import as_label

_CORNER = outcomes.NAMES["state"] + "|states|index|id|unnamed0|stateactions?|"
_NO_STATE = "(grand)?totals?|sum|mean|average"
_NO_ACTION = "(best|greedy|optimal)(action)?|policy|argmax|action|q|v|q?values?|max|maxq|total"
_SAMPLE = 1000  # rows that are asked


class Body(NamedTuple):
    """The table's rows, without blanks, titles and empty margins."""

    path: Path
    numbers: list[int]
    rows: list[list[str]]
    width: int  # of most rows


def body(path: Path, delimiter: str) -> Body:
    """Refuses too large a table before it has read all of it."""
    rows, cells = dict[int, list[str]](), 0
    with sheets.rows(path, delimiter) as reader:
        for number, row in enumerate(reader, 1):
            if used := sheets.filled(row):
                rows[number] = [cell.strip() for cell in row[:used]]
                cells += max(used - 1, 1)
            if cells > MAX_CELLS + 1000 * sheets.HEAD:  # with room for titles and labels
                raise QloomError(f"{path} has over {MAX_CELLS:,} cells; a bundle holds no more")
    if not rows:
        raise QloomError(f"{path} is empty; fill it")
    margin = min(next(at for at, cell in enumerate(row) if cell) for row in rows.values())
    numbers, found = list(rows), [row[margin:] for row in rows.values()]
    some = found[:_SAMPLE]
    widths = Counter(len(row) for row in some if not _words(row)) or Counter(map(len, some))
    width = max(widths, key=lambda one: (widths[one], one))
    while len(found) > 1 and _is_title(found[0], found[1], width):
        del numbers[0], found[0]
    found[0][0] = re.sub(r"^#(\s+|$)", "", found[0][0])  # as numpy.savetxt writes a header
    found[0] = found[0][delimiter == " " and not found[0][0] :]
    for at, cell in enumerate(found[0]):
        if at and sheets.matches("states?", cell):
            found = [[*row[at : at + 1], *row[:at], *row[at + 1 :]] for row in found]
    return Body(path, numbers, found, width)


def labelled(table: Body, given: str | None) -> tuple[bool, bool]:
    """Whether there are labels along the top, and down the left."""
    if given:
        return given in ("top", "both"), given in ("left", "both")
    top, left = _guess(table)
    last, heads = table.rows[-1][0], table.rows[0][left:] if top else []
    if left and sheets.matches(_NO_STATE, last):
        _ask(table, f"row {table.numbers[-1]}, {last!r}, looks like no state; delete it", top, left)
    for name in (head for head in heads if sheets.matches(_NO_ACTION, head)):
        _ask(table, f"the column {name!r} looks like no action; delete it", top, left)
    return top, left


def _guess(table: Body) -> tuple[bool, bool]:
    first, *below = table.rows[:_SAMPLE]
    # A name in the corner proves nothing, since it may be the first state's.
    top = _words(first[len(first) > 1 :]) and (all(first[1:]) or not looks_numeric(first[0]))
    if not below:
        return top, False
    column = [row[0] for row in below]
    left = not any(map(looks_numeric, column))
    corner = len(first) > 1 and not looks_numeric(first[0]) and sheets.matches(_CORNER, first[0])
    if corner and (top or not left or first[0].casefold() in ("", "state", "states")):
        return True, True
    if top and len(first) + 1 == table.width and (left or all(map(_whole, column))):
        return True, True  # as R writes it

    values = [cell for row in below for cell in row[1:]]
    fractional = not all(map(_whole, values))
    if not top and not left and not looks_numeric(first[0]):
        _either(table, "first row and column", (True, True), (False, False))
    if not top and (_counts(first[left:]) or (fractional and _rises(first[left:]))):
        _either(table, "first row", (True, left), (False, left))
    if not top and not left and _counts(first[1:]) and _counts(column):
        _either(table, "first row and column", (True, True), (False, False))
    column = column if top else [first[0], *column]
    whole = fractional and all(map(_whole, column)) and len(set(column)) > 1
    if not left and table.width > 1 and (_counts(column) or (whole and (top or _rises(column)))):
        _either(table, "first column", (top, True), (top, False))
    return top, left


def _is_title(row: list[str], below: list[str], width: int) -> bool:
    """Words are a header only if they span the table and numbers come next."""
    if row[0] == "#" or row[0].startswith("# "):
        return len(row) - (row[0] == "#") != width or below[0].startswith("#")
    if len(row) == width > 1 and sheets.matches(_CORNER, row[0]):
        return False
    short = len(row) < width - 1 or len(row) == 1 < width
    return _words(row) and (short or (_words(below) and len(below) >= width - 1 > 0))


def _words(cells: list[str]) -> bool:
    return not any(looks_numeric(cell) for cell in reversed(cells))


def _whole(cell: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,9}([.,]0)?", cell))


def _counts(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …."""
    numbers = [as_label(cell) for cell in cells if _whole(cell) or len(cells) > 3]
    return len(cells) > 1 and any(numbers == list(range(at, at + len(cells))) for at in (0, 1))


def _rises(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if re.fullmatch(r"-?[0-9]{1,9}", cell)]
    return len(numbers) == len(cells) > 1 and numbers == sorted(set(numbers))


def _option(top: bool, left: bool) -> str:
    return "--labels " + ("none", "left", "top", "both")[2 * top + left]


def _either(
    table: Body, what: str, labels: tuple[bool, bool], values: tuple[bool, bool]
) -> NoReturn:
    raise QloomError(
        f"{table.path}: the {what} could hold labels or values; give {_option(*labels)} for "
        f"labels, or {_option(*values)} for values"
    )


def _ask(table: Body, doubt: str, top: bool, left: bool) -> NoReturn:
    raise QloomError(f"{table.path}: {doubt}, or give {_option(top, left)} to keep it")

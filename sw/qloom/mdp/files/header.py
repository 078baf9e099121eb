"""Which row of a table is its header, and which rows below it are data."""

import re
from dataclasses import replace
from itertools import dropwhile
from statistics import multimode

import numpy as np

from qloom.mdp.files import names
from qloom.support.errors import QloomError
from qloom.support.tables.numbers import counting, fractional, is_word, number, numbers, whole
from qloom.support.tables.table import HEAD, Table, matches


def split(table: Table, at: int, headed: bool = True) -> tuple[list[str], Table]:
    """The header in row `at` and the data below it. With no header, the data begins at `at`."""
    head = table.cells[at].tolist() if headed else [""] * table.cells.shape[1]
    body = _only_data(table.rows(slice(at + headed, None)), head)
    if head[0] == "#" and table.delimiter == " ":  # as numpy.savetxt writes it
        head = head[1:]
    elif headed and not head[-1] and _has_row_names(head, body, table.lengths[at]):
        head = ["", *head[:-1]]
    head[0] = re.sub(r"^#\s+", "", head[0])
    width = len(_trimmed(head)) or max(multimode(body.lengths[:HEAD].tolist()), default=0)
    for row in np.flatnonzero(body.cells[:, width:].any(axis=1)):
        fault = f"it has {len(_trimmed(body.cells[row].tolist()))} cells and the table {width}"
        body.refuse(row, f"{fault}; name every column, and quote a cell that holds a delimiter")
    return head[:width], replace(body, cells=body.cells[:, :width])


def of_q_table(table: Table, labels: str | None) -> tuple[list[str], Table]:
    """The same for a table with a column for each action, whose header is optional."""
    if table.headed:
        return split(table, 0)
    at = _below_titles(table)
    row = _trimmed(table.cells[at].tolist())
    only_blanks_above = at > 0 and not table.cells[:at].any()
    if only_blanks_above and _is_number(row[0]) and not counting(numbers(row)):
        if not labels:
            _ask(table, "the blank first row may be a margin, and not a state", "top", "none")
        if labels in ("top", "none"):
            return split(table, at if labels == "top" else 0, False)
    if labels in ("none", "left"):  # a first row of words is then a title
        return split(table, at + all(map(is_word, row)), False)
    return split(table, at, bool(labels) or _is_header(table, at))


def _is_header(table: Table, at: int) -> bool:
    """It is one if its corner says so or it holds words. If it is odd in another way, ask."""
    row, below = _trimmed(table.cells[at].tolist()), table.cells[at + 1 : at + 9 * HEAD]
    corner, column = row[0], [cell for cell in below[:, 0].tolist() if cell]
    real = fractional(numbers(below[:, 1:].ravel().tolist()))
    named = bool(column) and all(map(is_word, column))
    labelled = named or _like_numbering(sorted(set(column), key=number) if real else column, real)
    if matches(names.CORNER, corner) or (labelled and matches(names.INDEX, corner)):
        return True
    words = not any(map(_is_number, row[1:] or row))
    if words and not re.search(names.TITLE, " , ".join(row).casefold()):
        return True
    odd_corner = not named and not _is_number(corner)
    if odd_corner and corner and counting(numbers([*dropwhile(is_word, row)])):  # x, y, 0, 1, 2
        return True
    numbered = _like_numbering(row, real) or (labelled and _like_numbering(row[1:], real))
    if words or (column and (odd_corner or numbered)):
        yes = "both" if labelled or (odd_corner and not words) else "top"
        _ask(
            table, f"row {table.numbers[at]} may name the actions", yes, "left" if named else "none"
        )
    return False


def _ask(table: Table, doubt: str, yes: str, no: str) -> None:
    raise QloomError(f"{table.name}: {doubt}; give --labels {yes} if so, or --labels {no} if not")


def _like_numbering(cells: list[str], real: bool) -> bool:
    """Whether numbers count up, or are whole and rising in a table that has `real` values."""
    values = numbers(cells)
    rising = len(values) > 1 and whole(values) and bool((values[1:] > values[:-1]).all())
    return rising and (real or counting(values))


def _below_titles(table: Table) -> int:
    """The first row of the table itself.

    That is a row headed like `state`, or the last row of words that spans the table above its
    numbers, or else the first numbers.
    """
    rows = [_trimmed(row) for row in table.cells[: 9 * HEAD].tolist()]
    comments = [at for at, row in enumerate(rows) if row and re.match("#( |$)", row[0])]
    numeric = [at for at, row in enumerate(rows) if any(map(_is_number, row))]
    numeric = [at for at in numeric if at not in comments]
    if not numeric:
        return int(table.cells.any(axis=1).argmax())
    width = max(multimode(len(rows[at]) for at in numeric))
    first = next(at for at in numeric if len(rows[at]) >= width)
    for at in range(first + 1):
        if len(rows[at]) >= width and at not in comments and matches(names.CORNER, rows[at][0]):
            return at
    if first - 1 in comments and len(rows[first - 1]) - rows[first - 1].count("#") == width:
        return first - 1
    words = [at for at in range(first) if at not in numeric and at not in comments]
    spanning = [at for at in words if sum(map(bool, rows[at])) > 1 and len(rows[at]) >= width - 1]
    return spanning[-1] if spanning else numeric[0]


def _only_data(body: Table, head: list[str]) -> Table:
    """Leave out comments, repeats of the header, and blank rows at the end."""
    first, worded = body.cells[:, 0], any(map(is_word, head))
    kept = np.arange(len(first)) <= np.flatnonzero(body.cells.any(axis=1)).max(initial=-1)
    for at in np.flatnonzero(np.strings.startswith(first, "#") | (first == head[0])):
        row = body.cells[at].tolist()
        like_data = any(map(_is_number, row)) and 2 * row.count("") <= len(row)
        if (row[0].startswith("#") and not like_data) or (worded and row == head):
            kept[at] = False
    return body.rows(kept)


def _has_row_names(head: list[str], body: Table, length: int) -> bool:
    """Whether each row begins with a name or a whole number that has no heading, as in R."""
    if not len(body.cells) or (body.lengths != length + 1).any():
        return False
    cells = body.cells[:, 0].tolist()
    return not fractional(numbers(cells)) and (cells[0] == "1" or not names.role(head[0]))


def _is_number(cell: str) -> bool:
    return bool(cell) and not is_word(cell)


def _trimmed(row: list[str]) -> list[str]:
    """A row without the blank cells at its end."""
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]

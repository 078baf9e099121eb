"""Which row of a table is its header, and which rows below it are data."""

import re
from collections import Counter
from dataclasses import replace
from typing import NoReturn

import numpy as np

from qloom.mdp.files import names
from qloom.support.errors import QloomError
from qloom.support.tables.numbers import number, numbers
from qloom.support.tables.table import HEAD, Table, matches
from qloom_model.arrays import Array


def split(table: Table, at: int, headed: bool = True) -> tuple[list[str], Table]:
    """The header in row `at`, and the rows below without comments, footers and repeats of it."""
    head, body = table.cells[at].tolist(), table.rows(slice(at + headed, None))
    first = body.cells[:, 0]
    junk = (first == head[0]) & (headed and _words(head[1:]))
    junk[junk] = (body.cells[junk] == table.cells[at]).all(axis=1)
    for row in np.flatnonzero(np.strings.startswith(first, "#")):
        cells = body.cells[row].tolist()
        junk[row] |= _words(cells) or 2 * cells.count("") > len(head)
    for row in np.arange(len(first) - 1, 0, -1) if len(head) > 1 else ():
        if any(body.cells[row, 1:]) or not re.fullmatch(r"|```|.*(:|\w \w+ \w).*", first[row]):
            break
        junk[row] = True
    body = body.rows(~junk) if junk.any() else body
    if not headed:
        head = [""] * len(head)
    elif head[0] == "#" and table.delimiter == " ":  # as numpy.savetxt writes it
        head, body = head[1:], replace(body, cells=body.cells[:, :-1])
    elif len(body.cells) and (body.lengths == table.lengths[at] + 1).all() and not head[-1]:
        rows = body.cells[:, 0]  # R's row names have no cell in the header
        if whole(numbers(rows.tolist()), 0) and (rows[0] == "1" or not names.role(head[0])):
            head = ["", *head[:-1]]
    head[0] = re.sub(r"^#\s+", "", head[0])
    width = len(_trimmed(head)) or np.bincount(body.lengths[:HEAD].clip(0), minlength=1).argmax()
    for row in np.flatnonzero((body.cells[:, width:] != "").any(axis=1))[:1]:
        fault = f"it has {len(_trimmed(body.cells[row].tolist()))} cells and the table {width}"
        body.refuse(row, f"{fault}; name every column, and quote a cell that holds a delimiter")
    return head[:width], replace(body, cells=body.cells[:, :width])


def of_q_table(table: Table, labels: str | None) -> tuple[list[str], Table]:
    """The same for a table with a column for each action, whose header is optional."""
    rows = {
        at: _trimmed(row) for at, row in enumerate(table.cells[: 9 * HEAD].tolist()) if any(row)
    }
    widths = Counter(len(row) for row in rows.values() if not _words(row))
    width = max(widths, key=lambda one: (widths[one], one), default=table.cells.shape[1])
    order = list(rows)
    while not table.headed and order[1:] and _is_title([rows[at] for at in order[:HEAD]], width):
        del order[0]
    at, first = order[0], rows[order[0]]
    if table.headed or labels == "both":
        return split(table, at)
    # Blank rows above the first values may be a margin, or states that have no action.
    blanks = at == min(rows) > 0 and not _words(first[:1]) and not counts(numbers(first))
    if labels == "top":
        return split(table, at, not blanks)
    if labels:
        title = _words(first) and at + 1 < len(table.cells)
        return split(table, 0 if blanks else at + title, False)

    def ask(doubt: str, left: bool) -> NoReturn:
        yes, no = ("both", "left") if left else ("top", "none")
        no = "none" if left and not np.isnan(column).any() else no
        raise QloomError(
            f"{table.name}: {doubt}; give --labels {yes} if so, or --labels {no} if not"
        )

    column, row = numbers([rows[at][0] for at in order[1:]]), numbers(first[1:])
    rest = numbers([cell for at in order[1:] for cell in rows[at][1:]])
    fractional = not whole(rest[np.isfinite(rest)])
    words = bool(order[1:]) and _words([rows[at][0] for at in order[1:]])
    left = words or counts(column) or (fractional and whole(column) and len(set(column)) > 1)
    corner = _words(first[:1]) and matches(names.CORNER, first[0])
    if _words(first[len(first) > 1 :]) and (all(first[1:]) or _words(first[:1])):
        if not corner and re.search(names.TITLE, " , ".join(first).casefold()):
            ask(f"row {table.numbers[at]} looks like a title, but may name the actions", left)
        return split(table, at)
    named = np.isnan(numbers(first)) & (np.array(first) != "")  # as in x, y, 0, 1, 2
    if named[0] and counts(numbers(first)[named.sum() :]) and (named[1] or not words):
        return split(table, at)
    if corner and (left or matches("states?.*", first[0])) and len(first) > 1:
        return split(table, at)
    row = row if _words(first[:1]) or (left and counts(row)) else numbers(first)
    rises = fractional and whole(row) and len(row) > 1 and (np.diff(row) > 0).all()
    if order[1:] and (counts(row) or rises or (first[0] and _words(first[:1]) and not words)):
        ask(f"row {table.numbers[at]} may name the actions", left or len(row) < len(first))
    if blanks and not left:
        ask("the blank first row may be a margin, and not a state that has no action", False)
    return split(table, at, False)


def whole(values: Array, missing: float = 0.5) -> bool:
    """Whether all are whole numbers, when NaN stands for `missing`."""
    return bool((np.nan_to_num(values, nan=missing, posinf=0.5, neginf=0.5) % 1 == 0).all())


def counts(values: Array) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …."""
    return len(values) > 1 and values[0] in (0, 1) and bool((values[1:] == values[:-1] + 1).all())


def _is_title(rows: list[list[str]], width: int) -> bool:
    """Words are a header only if they span the table and numbers come next."""
    row, *below = rows
    if row[0] == "#" or row[0].startswith("# "):
        return len(row) - (row[0] == "#") != width or below[0][0].startswith("#")
    if len(row) > 2 and len(set(row[1:])) == 1 and _words(row):  # a level above the actions
        return True
    if len(row) >= width > 1 and _words(row[:1]) and matches(names.CORNER, row[0]) and all(row[1:]):
        return False
    short = len(row) < width - 1 or sum(map(bool, row)) == 1 < width
    heads = any(_words(one) and len(one) >= max(width - 1, 2) for one in below[: HEAD * short + 1])
    return (short and _words(row)) or (heads and (_words(row) or (short and _words(row[:1]))))


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _words(cells: list[str]) -> bool:
    return all(np.isnan(number(cell)) and cell.casefold() != "nan" for cell in reversed(cells))

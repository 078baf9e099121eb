"""A Q-table from a CSV or TSV file: a row for each state, or a row for each cell."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from qloom.bundle.policy import Policy, check_size
from qloom.errors import QloomError
from qloom.mdp.encoding import Labels, as_label
from qloom.mdp.files import columns, outcomes, sheets
from qloom.mdp.files.numbers import BadNumberError, Numbers, looks_numeric
from qloom.mdp.files.options import Reading

_LONG = {name: outcomes.NAMES[name] for name in ("state", "action")} | {"value": "q|q?values?"}
_INDEX = outcomes.NAMES["state"] + "|states|index|id|unnamed0|stateactions?|"
_SUMMARY = "(grand)?totals?|sum|mean|average"


def read(path: Path, reading: Reading) -> Policy:
    """Labels along the top and down the left are optional."""
    header = sheets.best_header(path, _LONG)
    if len(header.columns) == len(_LONG):
        return _by_cell(path, header, reading)
    delimiter = _delimiter(path, reading)
    numbers, rows = _body(path, delimiter)
    for at, cell in enumerate(rows[0]):
        if at and sheets.matches("states?", cell):
            rows = [[*row[at : at + 1], *row[:at], *row[at + 1 :]] for row in rows]
    top, left = _margins(path, rows, reading.labels)
    if left and not reading.labels and sheets.matches(_SUMMARY, rows[-1][0]):
        raise QloomError(
            f"{path}, row {numbers[-1]}: {rows[-1][0]!r} looks like no state; delete the row, or "
            f"give --labels {'both' if top else 'left'} to keep it"
        )
    width = len(rows[-1 if top else 0])
    head = rows[0][-(width - left) :] if top else []
    numbers, rows = numbers[top:], rows[top:]
    if not rows or width == left:
        raise QloomError(f"{path} holds labels and no values; fill it")
    width = len(head) + left if top else width
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != width:
            raise QloomError(
                f"{path}, row {number} has {len(row)} cells and the table {width}; write -inf for "
                "a missing action, and check that the file is whole"
            )
    check_size(str(path), len(rows), width - left)

    cells = [cell for row in rows for cell in row[left:]]
    try:
        q = Numbers([cells], delimiter, reading.decimal).read(cells).reshape(len(rows), -1)
        for at in np.flatnonzero(~(q < np.inf))[:1]:
            raise BadNumberError(at, "is not finite; give a number, or -inf for a missing action")
    except BadNumberError as error:
        number = numbers[error.index // (width - left)]
        raise QloomError(f"{path}, row {number}: {cells[error.index]!r:.40} {error}") from None
    states, rows_at = _labels(path, [row[0] for row in rows] if left else None, len(rows), "state")
    actions, columns_at = _labels(path, head or None, width - left, "action")
    check_size(str(path), states.count, actions.count)
    table = np.full((states.count, actions.count), -np.inf)
    table[np.ix_(rows_at, columns_at)] = q
    return Policy(str(path), table, states, actions)


def _by_cell(path: Path, header: sheets.Header, reading: Reading) -> Policy:
    """A cell that is not listed is a missing action."""
    sheets.check_header(path, header, _LONG)
    table = columns.read(path, header, ["value"])
    (values,) = outcomes.values(table, header.delimiter, reading, "value")
    (states, (state,)), (actions, (action,)) = (
        outcomes.labelled(table, False, name) for name in ("state", "action")
    )
    check_size(str(path), states.count, actions.count)
    repeated = np.ones(len(values), bool)
    repeated[np.unique(state * actions.count + action, return_index=True)[1]] = False
    for bad, fault in (
        (repeated, "is listed twice; keep one"),
        (~(values < np.inf), "is not finite"),
    ):
        if bad.any():
            table.refuse(int(bad.argmax()), f"this state and action's value {fault}")
    q = np.full((states.count, actions.count), -np.inf)
    q[state, action] = values
    return Policy(str(path), q, states, actions)


def _delimiter(path: Path, reading: Reading) -> str:
    """The first that splits most rows. With none, each row is one cell."""
    for delimiter in sheets.DELIMITERS.replace(",", "" if reading.decimal == "comma" else ","):
        widths = [len(row) for row in sheets.head(path, delimiter) if sheets.filled(row)]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    return ";" if reading.decimal == "comma" else ","


def _body(path: Path, delimiter: str) -> tuple[list[int], list[list[str]]]:
    """The numbers and the cells of the table's rows, without blanks, titles and empty margins."""
    with sheets.rows(path, delimiter) as reader:
        rows = {
            number: [cell.strip() for cell in row[:used]]
            for number, row in enumerate(reader, 1)
            if (used := sheets.filled(row))
        }
    if not rows:
        raise QloomError(f"{path} is empty; fill it")
    margin = min(next(at for at, cell in enumerate(row) if cell) for row in rows.values())
    ((width, _),) = Counter(map(len, reversed(rows.values()))).most_common(1)
    for number, row in list(rows.items()):
        titled = len(row) - margin == 1 < width - margin and not looks_numeric(row[-1])
        comment = row[margin].startswith("# ") or row[margin] == "#"
        if not titled and (not comment or len(row) - (row[0] == "#") == width):
            break
        del rows[number]
    body = [row[margin:] for row in rows.values()]
    if not body:
        raise QloomError(f"{path} holds no table; fill it")
    body[0][0] = re.sub(r"^#(\s+|$)", "", body[0][0])  # as numpy.savetxt writes a header
    body[0] = body[0][delimiter == " " and not body[0][0] :]
    return list(rows), body


def _margins(path: Path, rows: list[list[str]], given: str | None) -> tuple[bool, bool]:
    """Whether there are labels along the top, and down the left."""
    if given:
        return given in ("top", "both"), given in ("left", "both")
    first, column = rows[0], [row[0] for row in rows[1:]]
    # A name in the corner proves nothing, since it may be the first state's.
    top = all(cell and not looks_numeric(cell) for cell in first[len(first) > 1 :])
    if column:
        corner = len(first) > 1 and sheets.matches(_INDEX, first[0]) and not looks_numeric(first[0])
        if (corner and (top or _counts(first[1:]))) or (top and len(first) + 1 == len(rows[1])):
            return True, True
    left = bool(column) and not any(map(looks_numeric, column))
    if not top and _counts(first[left:]) and column:
        _ambiguous(path, "first row", "both" if left else "top", "left" if left else "none")
    if not top and not left and len(rows) > 1 and _counts(first[1:]) and _counts(column):
        _ambiguous(path, "first row", "both", "none")
    if not left and len(first) > 1 and _counts(column if top else [first[0], *column]):
        _ambiguous(path, "first column", "both" if top else "left", "top" if top else "none")
    return top, left


def _counts(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …, as labels would be."""
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells):
        return False
    return int(cells[0]) < 2 and list(map(int, cells)) == list(
        range(int(cells[0]), int(cells[0]) + len(cells))
    )


def _ambiguous(path: Path, what: str, if_labels: str, if_values: str) -> None:
    raise QloomError(
        f"{path}: the {what} counts up, and could hold labels or values; give --labels "
        f"{if_labels} for labels, or --labels {if_values} for values"
    )


def _labels(path: Path, cells: list[str] | None, count: int, what: str) -> tuple[Labels, list[int]]:
    """Names keep the table's order, and numbers their own places."""
    if cells is None:
        return Labels.counting(count), list(range(count))
    names = [as_label(cell) for cell in cells]
    for name, times in Counter(names).items():
        if times > 1 or name == "":
            raise QloomError(f"{path}: the {what} {name!r:.40} is blank or listed twice; rename it")
    numbered = all(isinstance(name, int) for name in names)
    labels = Labels.ordered(names) if numbered else Labels(tuple(names))
    return labels, [labels.find(name) or 0 for name in names]

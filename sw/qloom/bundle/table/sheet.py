"""A Q-table from a CSV or TSV file: a row for each state, or a row for each cell."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from qloom.bundle.table import margins
from qloom.bundle.table.policy import Policy, check_size
from qloom.errors import QloomError
from qloom.mdp.encoding import Labels
from qloom.mdp.files import columns, outcomes, sheets
from qloom.mdp.files.numbers import BadNumberError, Numbers
from qloom.mdp.files.options import Reading
from qloom.mdp.spelling import as_label

_LONG = {name: outcomes.NAMES[name] for name in ("state", "action")} | {"value": "q|q?values?"}


def read(path: Path, reading: Reading) -> Policy:
    """Labels along the top and down the left are optional."""
    header = sheets.best_header(path, _LONG)
    if len(header.columns) == len(_LONG):
        return _by_cell(path, header, reading)
    delimiter = _delimiter(path, reading)
    found = margins.body(path, delimiter)
    top, left = margins.labelled(found, reading.labels)
    numbers, rows, width = found.numbers[top:], found.rows[top:], found.width
    if not rows or width == left:
        raise QloomError(f"{path} holds labels and no values; fill it")
    # R leaves the corner out.
    head = found.rows[0][left and len(found.rows[0]) >= width :] if top else []
    if top and len(head) != width - left:
        raise QloomError(
            f"{path}, row {found.numbers[0]} names {len(head)} actions and the rows have "
            f"{width - left} values; delete an empty column, or write -inf in it"
        )
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != width:
            raise QloomError(
                f"{path}, row {number} has {len(row)} cells and the table {width}; write -inf for "
                "a missing action, delete a footer, and check that the file is whole"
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
    for fold in True, False:  # names match in any case, unless that lists a cell twice
        (states, (state,)), (actions, (action,)) = (
            outcomes.labelled(table, fold, name) for name in ("state", "action")
        )
        check_size(str(path), states.count, actions.count)
        repeated = np.ones(len(values), bool)
        repeated[np.unique(state * actions.count + action, return_index=True)[1]] = False
        if not repeated.any():
            break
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
    spaced = (re.search(r"\d,\d+ +-?\d+,\d", row[0]) for row in sheets.head(path, "\t") if row)
    decimal_comma = reading.decimal == "comma" or any(spaced)
    for delimiter in sheets.DELIMITERS.replace(",", "" if decimal_comma else ","):
        widths = [len(row) for row in sheets.head(path, delimiter) if sheets.filled(row)]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    return ";" if decimal_comma else ","


def _labels(path: Path, cells: list[str] | None, count: int, what: str) -> tuple[Labels, list[int]]:
    """Names keep the table's order, and numbers their own places."""
    if cells is None:
        return Labels.counting(count), list(range(count))
    names = [as_label(cell) for cell in cells]
    for name, times in Counter(names).items():
        if times > 1 or name == "":
            raise QloomError(f"{path}: the {what} {name!r:.40} is blank or listed twice; rename it")
    numbered = all(type(name) is int for name in names)
    labels = Labels.ordered(names) if numbered else Labels(tuple(names))
    return labels, [labels.find(name) or 0 for name in names]

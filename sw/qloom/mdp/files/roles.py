"""The step that gives every column of a table a role, or asks for an option that does."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qloom.mdp.files import header, names, wide
from qloom.mdp.files.columns import Columns
from qloom.mdp.files.options import Reading, check_file
from qloom.mdp.labels import FLAGS
from qloom.support.errors import QloomError
from qloom.support.tables import reader
from qloom.support.tables.numbers import numbers
from qloom.support.tables.table import HEAD, TEXT, Table, matches, plain

_OPTIONS = "state_columns", "ignore_columns", "roles"


def read(source: Any, reading: Reading, problem: bool = False) -> Columns:
    """A file or a frame. It holds an MDP if it has a next state, as a `problem` must."""
    if isinstance(source, Path):
        check_file(source)

    def room(rows: Sequence[Sequence[str]]) -> int:
        return 1 << 27 if problem or _header(rows, reading) is not None else 1 << 24

    table = reader.read(source, reading.sheet, reading.decimal, room)
    allowed = [*_OPTIONS, *["decimal"] * bool(table.delimiter)]
    allowed += ["sheet"] * table.name.lower().endswith(".xlsx")
    keys = table.cells[:HEAD, 0].tolist()
    if table.headed and not keys[0] and names.are_columns(keys):
        table = table.transposed()  # JSON that has a key for each column
    at = _header(table.cells[: 1 if table.headed else HEAD].tolist(), reading, problem)
    if at is None:
        reading.allow(table.name, *allowed, "rows", *["labels"] * (not table.headed))
        return wide.assign(table, reading)
    reading.allow(f"{table.name}, whose columns are named", *allowed)
    return _by_name(table, at, reading, problem)


def _header(rows: Sequence[Sequence[str]], reading: Reading, problem: bool = False) -> int | None:
    """The row that names the columns of a table with a column for the action."""
    given = dict(item.rpartition("=")[::2] for item in reading.listed("roles"))
    found = [
        {given.get(cell) or names.role(cell) for cell in row[:200] if re.search(r"[^\d.,+-]", cell)}
        for row in rows
    ]
    at = max(range(len(rows)), key=lambda at: len(found[at] - {None}))
    roles = found[at] | set(given.values())
    spelt = "action" in map(plain, rows[at][:200])
    long = roles & {"next_state", "probability", "value", *["reward", "cost"] * spelt}
    named = ("action" in roles and long) or long >= {"next_state", "probability"}
    return at if problem or named else None


def _by_name(table: Table, at: int, reading: Reading, problem: bool) -> Columns:
    """A table with a row for each outcome, or for each state and action."""
    cells = table.cells[at].tolist()
    headed = table.headed or np.isnan(numbers(cells)).all() or not reading.roles
    headed = headed or len(set(map(names.role, cells)) - {None}) > 1
    head, body = header.split(table, at if headed else 0, bool(headed))
    if (body.cells[:, 0] == "").any():
        body = body.rows((body.cells != "").any(axis=1))
    if used := {key: text for key, text in body.notes.items() if names.role(key)}:
        more = np.broadcast_to(np.array([*used.values()], TEXT), (len(body.cells), len(used)))
        notes = {key: text for key, text in body.notes.items() if key not in used}
        head, body = [*head, *used], replace(body, cells=np.hstack([body.cells, more]), notes=notes)
    found = Columns(body, head, reading)
    for unknown in set(found.roles.values()) - {*names.ROLES, "ignored"}:
        raise QloomError(f"there is no role {unknown!r}; choose from {', '.join(names.ROLES)}")
    given = dict(found.roles)
    _name_roles(found)
    if problem or found.at("next_state", "probability") or not found.at("value"):
        _of_outcomes(found, given)
    else:
        _of_values(found)
    needed = max(found.at("state", "action", "probability", "reward", "value"))
    for row in np.flatnonzero(body.lengths <= needed)[:1] if body.delimiter else ():
        body.refuse(row, f"it has only {body.lengths[row]} cells; is the file cut short?")
    found.roles |= {
        at: "ignored" for at in found.at(None) if head[at] or any(body.cells[:HEAD, at])
    }
    return found


def _name_roles(found: Columns) -> None:
    """Give each column that has no role yet the one that its name says."""
    head, given, bare = found.head, dict(found.roles), list(map(plain, found.head))
    for column in found.at(None):  # x and next_x
        own = re.sub("^(next|new)|(next|new|prime)$", "", bare[column])
        if own and own != bare[column] and own in bare and names.role(own) in (None, "state"):
            found.roles |= {bare.index(own): "state", column: "next_state"} | given
    settled = set(found.roles.values()) - {"terminated", "reward", "cost"}
    for column in found.at(None):
        role = names.role(head[column])
        twins = found.at(role) if role not in (None, "terminated", "truncated") else []
        if role in settled or not role:
            continue
        if twins := [twin for twin in twins if twin not in given]:
            doubt = f"{head[twins[0]]!r} and {head[column]!r} could both be the column {role}"
            options = (found.option("ignored", one) for one in (column, twins[0]))
            raise QloomError(f"{found.table.name}: {doubt}; give {' or '.join(options)}")
        found.roles[column] = role


def _of_outcomes(found: Columns, given: dict[int, str]) -> None:
    """Ask about each column that could change the problem."""
    for needed in "state", "action", "next_state", "reward":
        if not found.at(needed, *["cost"] * (needed == "reward")):
            raise QloomError(
                f"{found.table.name} has no column {needed}; head its columns state, action, "
                f"next_state, probability and reward, or name one with --roles NAME={needed}"
            )
    if len(found.at("state")) != len(found.at("next_state")):
        raise QloomError(f"{found.table.name} needs as many columns for next_state as for state")
    unused = ["value", *["count", "episode", "step"] * bool(found.at("probability"))]
    found.roles |= dict.fromkeys(found.at(*unused), "ignored")
    for at in sorted(set(found.at(None, "reward", "cost", "step")) - given.keys()):
        name, role, maybe = found.head[at], found.roles.get(at), None
        if role == "reward" and not re.search("cost|loss|penalt", name.casefold()):
            continue
        cells = list(set(found.table.cells[:, at].tolist()) - {""})
        values, harmless = numbers(cells[:1000]), matches(names.UNUSED, name) or not cells
        if role == "reward" or (role == "cost" and cells and values.max() <= 0 > values.min()):
            options = (found.option(one, at) for one in ("cost", "reward"))
            found.ask(f"the column {name!r} may be a cost, which is subtracted", *options)
        flags = {FLAGS.get(cell.casefold()) for cell in cells[:9]}
        if harmless or role == "cost":
            continue
        if not found.at("probability", "count") and (values >= 0).all() and _sums_to_one(found, at):
            maybe = "probability"
        elif matches(names.MONEY, name) and not np.isnan(values).any():
            maybe = "cost" if matches(".*(cost|penalt|loss|fee).*", name) else "reward"
        elif None not in flags and True in flags and not role and not found.at("terminated"):
            maybe = "terminated"
        elif not found.at("probability", "count") and matches("n|weights?", name):
            maybe = "count"
        if maybe:
            doubt = f"the column {name!r} may have the role {maybe}"
            found.ask(doubt, found.option(maybe, at), found.option("ignored", at))


def _sums_to_one(found: Columns, at: int) -> bool:
    """Whether a column sums to 1, or to 100, over the rows of most states and actions."""
    cells, sums = found.table.cells, defaultdict[Any, float](float)
    pairs = zip(*(cells[:, one].tolist() for one in found.at("state", "action")), strict=True)
    for pair, value in zip(pairs, numbers(cells[:, at].tolist()).tolist(), strict=True):
        sums[pair] += value
    return any(np.isclose([*sums.values()], one, 0.05).mean() > 0.8 for one in (1, 100))


def _of_values(found: Columns) -> None:
    """Find the state of a Q-table that has a row for each state and action."""
    others = set(names.ROLES) - {"state", "action", "value"}
    found.roles |= dict.fromkeys(found.at(*others), "ignored")
    rest = [at for at in found.at(None) if not matches(names.REMARK, found.head[at])]
    rest = [at for at in rest if not matches(names.INDEX, found.head[at])] or rest
    if found.at("state"):
        return
    if not rest:
        raise QloomError(f"{found.table.name} has no column state; add one")
    if before := [at for at in rest if at < found.at("action")[0]]:
        rest = before
    elif rest[1:]:
        doubt = f"the columns {found.names(rest)} may all be part of the state"
        found.ask(doubt, found.option("state", *rest), found.option("state", rest[0]))
    found.roles |= dict.fromkeys(rest, "state")

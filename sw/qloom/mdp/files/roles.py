"""The step that gives every column of a table a role, or asks for an option that does."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qloom.mdp.files import extras, header, names, wide
from qloom.mdp.files.columns import Columns
from qloom.mdp.files.options import Reading, check_file
from qloom.support.errors import QloomError
from qloom.support.tables import reader
from qloom.support.tables.numbers import numbers
from qloom.support.tables.table import HEAD, Table, matches, plain


def read(source: Any, reading: Reading, problem: bool = False) -> Columns:
    """A file or a frame. It holds an MDP if it has a next state, as a `problem` must."""
    if isinstance(source, Path):
        check_file(source)

    def limit(rows: Sequence[Sequence[str]]) -> int:
        return 1 << 27 if problem or _named_header(rows, reading)[1] else 1 << 24

    table = reader.read(source, reading.sheet, reading.decimal, limit)
    allowed = ["state_columns", "ignore_columns", "roles"]
    if table.delimiter:
        allowed.append("decimal")
    if table.name.lower().endswith(".xlsx"):
        allowed.append("sheet")
    keys = table.cells[:HEAD, 0].tolist()
    if table.headed and not keys[0] and names.are_columns(keys):
        table = table.transposed()  # JSON that has a key for each column
    at, long = _named_header(table.cells[: 1 if table.headed else HEAD].tolist(), reading)
    if long or problem:
        reading.allow(f"{table.name}, whose columns are named", *allowed)
        return _by_name(table, at, reading, problem)
    reading.allow(table.name, *allowed, "rows", "" if table.headed else "labels")
    return wide.assign(table, reading)


def _named_header(rows: Sequence[Sequence[str]], reading: Reading) -> tuple[int, bool]:
    """The row that names the most roles, and whether these make each row one action's."""
    given = dict(item.rpartition("=")[::2] for item in reading.listed("roles"))
    words = [[cell for cell in row[:200] if re.search(r"[^\d.,+-]", cell)] for row in rows]
    named = [{given.get(cell) or names.role(cell) for cell in row} - {None} for row in words]
    at = named.index(max(named, key=len))
    roles = named[at] | set(given.values())
    long = "action" in roles and bool(roles & {"next_state", "probability", "value"})
    # A wide table may have actions named a and r, so a reward needs `action` in full.
    paid = "action" in map(plain, words[at]) and bool(roles & {"reward", "cost"})
    return at, long or paid or roles >= {"next_state", "probability"}


def _by_name(table: Table, at: int, reading: Reading, problem: bool) -> Columns:
    """A table with a row for each outcome, or for each state and action."""
    cells = table.cells[at].tolist()
    like_header = np.isnan(numbers(cells)).all() or len(set(map(names.role, cells)) - {None}) > 1
    headed = table.headed or bool(like_header) or not reading.roles  # --roles can stand in for one
    head, body = header.split(table, at if headed else 0, headed)
    if (body.cells[:, 0] == "").any():
        body = body.rows(body.cells.any(axis=1))
    found = Columns(body, head, reading)
    for unknown in set(found.roles.values()) - {*names.ROLES, "ignored"}:
        raise QloomError(f"there is no role {unknown!r}; choose from {', '.join(names.ROLES)}")
    given = set(found.roles)
    _pair_parts(found)
    _name_roles(found)
    if problem or found.at("next_state", "probability") or not found.at("value"):
        _check_outcomes(found)
        extras.check_columns(found, given)
    else:
        _check_values(found)
    needed = max(found.at("state", "action", "probability", "reward", "value"))
    for row in np.flatnonzero(body.lengths <= needed) if body.delimiter else ():
        body.refuse(row, f"it has only {body.lengths[row]} cells; is the file cut short?")
    unused = [at for at in found.at(None) if found.head[at] or body.cells[:HEAD, at].any()]
    found.give("ignored", unused)
    return found


def _pair_parts(found: Columns) -> None:
    """Two columns such as x and next_x are one part of the state and of the next state."""
    bare = list(map(plain, found.head))
    for at in found.at(None):
        stem = re.sub("^(next|new)|(next|new|prime)$", "", bare[at])
        if stem not in ("", bare[at]) and stem in bare and names.role(stem) in (None, "state"):
            found.roles.setdefault(bare.index(stem), "state")
            found.roles[at] = "next_state"


def _name_roles(found: Columns) -> None:
    """Give each column the role that its name says, unless that role is settled already."""
    settled, named = set(found.roles.values()) - {"terminated", "reward", "cost"}, dict[str, int]()
    for at in found.at(None):
        role = names.role(found.head[at])
        if not role or role in settled:
            continue
        twin = named.setdefault(role, at)
        if twin != at and role not in ("terminated", "truncated"):
            doubt = f"{found.head[twin]!r} and {found.head[at]!r} could both be the column {role}"
            options = f"{found.option('ignored', at)} or {found.option('ignored', twin)}"
            raise QloomError(f"{found.table.name}: {doubt}; give {options}")
        found.roles[at] = role


def _check_outcomes(found: Columns) -> None:
    for roles in ["state"], ["action"], ["next_state"], ["reward", "cost"]:
        if not found.at(*roles):
            raise QloomError(
                f"{found.table.name} has no column {roles[0]}; head its columns state, action, "
                f"next_state, probability and reward, or name one with --roles NAME={roles[0]}"
            )
    if len(found.at("state")) != len(found.at("next_state")):
        raise QloomError(f"{found.table.name} needs as many columns for next_state as for state")


def _check_values(found: Columns) -> None:
    """A Q-table needs only its state, action and value."""
    found.give("ignored", found.at(*set(names.ROLES) - {"state", "action", "value"}))
    if not found.at("state"):
        others = [at for at in found.at(None) if not matches(names.INDEX, found.head[at])]
        others = [at for at in others if at < found.at("action")[0]] or others or found.at(None)
        fix = f"give {found.option('state', *others)} if that is the state" if others else "add one"
        raise QloomError(f"{found.table.name} has no column state; {fix}")

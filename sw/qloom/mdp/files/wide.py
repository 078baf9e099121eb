"""The roles in a Q-table that has a column for each action: state, action or ignored."""

import re
import shlex
from dataclasses import replace
from itertools import takewhile

import numpy as np

from qloom.mdp.files import header, names
from qloom.mdp.files.columns import Columns
from qloom.mdp.files.header import counts, whole
from qloom.mdp.files.options import Reading
from qloom.support.errors import QloomError
from qloom.support.tables.numbers import numbers
from qloom.support.tables.table import TEXT, Table, matches
from qloom_model.arrays import Array

_ARRAY = r"(?:array\()?\[([^\[\]]*)\](?:, dtype=\w+)?\)?"


def assign(table: Table, reading: Reading) -> Columns:
    """Every column gets a role. `--labels` settles whatever would otherwise be asked."""
    table = _spread(table.transposed() if reading.rows == "actions" else table)
    head, body = header.of_q_table(table, reading.labels)
    found = Columns(body, head, reading)
    found.wide = True
    for role in set(found.roles.values()) - {"state", "action", "ignored"}:
        raise QloomError(f"{table.name} has no role {role!r}; choose state, action or ignored")
    filled = body.cells != ""
    rows = filled.any(axis=1)
    for row in np.flatnonzero(rows & (body.lengths < len(head)))[:1] if body.delimiter else ():
        fault = f"it has {body.lengths[row]} cells and the table {len(head)}"
        body.refuse(row, f"{fault}; delete a footer, and check that the file is whole")
    values = [numbers(cells[rows].tolist()) for cells in body.cells.T]
    words = {at for at, one in enumerate(values) if np.isnan(one).all() and filled[:, at].any()}
    found.table = body if rows.all() else body.rows(rows)
    for at in found.at(None):
        remark = matches(names.REMARK, head[at]) and (at in words or whole(values[at], 0))
        chosen = at in words and set(body.cells[:, at].tolist()) <= {*head[:at], ""}
        if remark or chosen or (any(head) and not filled[:, at].any()):
            found.roles[at] = "ignored"
    index = [at for at in found.at(None) if at < body.levels or matches(names.INDEX, head[at])]
    index = [at for place, at in enumerate(index) if at == place and any(head)]
    found.roles |= dict.fromkeys(index, "ignored")  # unless they prove to be the state
    if reading.state_columns is None and not found.at("state"):
        _find_state(found, index, values, words)
    if not reading.labels:
        if reading.state_columns is None:
            _check_layout(found, found.at("state"), values)
        _check_rows(found)
        _check_actions(found, values, words)
    found.roles |= dict.fromkeys(found.at(None), "action")
    if not found.at("action"):
        raise QloomError(f"{table.name} holds no Q-values; give each action a column of numbers")
    if not found.at("state"):
        found.table = body  # a blank row is then a state
    return found


def _spread(table: Table) -> Table:
    """Give each value a column of its own, where the last cell of each row holds an array."""
    arrays = [bool(re.fullmatch(_ARRAY, cell)) for cell in table.cells[-1].tolist()]
    if arrays[1:].count(True) != 1 or not arrays[-1] or matches(names.STATE, table.cells[0, -1]):
        return table
    found = [re.fullmatch(_ARRAY, cell) for cell in table.cells[:, -1].tolist()]
    rows = [one[1].replace(",", " ").split() if one else [] for one in found]
    width, head = max(map(len, rows)), [] if rows[0] else table.cells[0, :-1].tolist()
    for at in (at for at, row in enumerate(rows) if at and not row and table.cells[at, -1]):
        table.refuse(at, "its last cell is no array, unlike those of other rows; correct it")
    head = head or [f"state {at}" for at in range(len(arrays) - 1)]
    cells = np.array([row + [""] * (width - len(row)) for row in rows], TEXT)
    cells = np.hstack([table.cells[:, :-1], cells])[not rows[0] :]
    cells = np.vstack([np.array([*head, *map(str, range(width))], TEXT), cells])
    places = np.r_[0, table.numbers][-len(cells) :]
    return replace(table, cells=cells, numbers=places, lengths=0 * places + 999, headed=True)


def _find_state(found: Columns, index: list[int], values: list[Array], words: set[int]) -> None:
    """Take the columns that are surely the state's, and ask about any others that may be."""
    head, labels, free = found.head, found.reading.labels, found.at(None)
    state = [at for at in free if matches(names.STATE, head[at])]
    state = state or [at for at in free[:1] if not index and names.role(head[at]) == "state"]
    worded = np.isnan(numbers([head[at] for at in free]))
    if free[2:] and not (labels or state or worded[-2:].any()):
        state = free[: worded.argmin()]  # as in x, y, 0, 1, 2
    rest = [at for at in free if at not in state]
    discrete = [*takewhile(lambda at: at in words or whole(values[at]), rest[:-1])]
    while discrete and not values[discrete[-1]].any():  # an action that was never tried
        discrete.pop()
    named = [*takewhile(lambda at: matches(names.STATE_PART, head[at]), rest[:-2])]
    if labels in ("none", "top"):
        if named[1:] and named == discrete and _distinct(found, named) == 1:
            doubt = f"{found.names(named)} may be the state, and not actions"
            found.ask(doubt, found.option("state", *named), found.option("state"))
        found.roles |= dict.fromkeys(index, "action")
        return
    if labels and not state and not index:
        state = rest[:1]
    if _distinct(found, state) < 1:  # no value comes before a column of words
        sure = [*words.intersection(discrete), *(named if {*named} <= {*discrete} else ())]
        state = sorted({*state, *(at for at in discrete if at <= max(sure, default=-1))})
    if index and _distinct(found, state) < 1:  # pandas may have saved its index twice
        inner = re.match("Unnamed|index", head[index[-1]]) and _distinct(found, index[-1:]) == 1
        state = index[-1:] if inner else index + state
    found.roles |= dict.fromkeys(state, "state")

    # An index of numbers may only count the rows of a table whose state is in other columns.
    counting = len(state) == 1 and state[0] in index and whole(values[state[0]]) and not labels
    known = [] if counting else state
    if _distinct(found, known) < 1 and (more := _like_state(found, known, values, discrete, named)):
        _check_layout(found, known + more, values)
        doubt = f"the state may be in the columns {found.names(known + more)}"
        found.ask(doubt, found.option("state", *known, *more), found.option("state", *state))


def _like_state(
    found: Columns, known: list[int], values: list[Array], discrete: list[int], named: list[int]
) -> list[int]:
    """The leading columns with no role that look more like parts of the state than like values."""
    free, height = found.at(None), len(values[0])
    if not free[1:] or matches(names.ACTION, found.head[free[0]]):
        return []
    first, run = values[free[0]], [at for at in discrete if at in free]
    if all(whole(values[at][np.isfinite(values[at])]) for at in free):
        run = []  # whole numbers prove nothing here
    sizes = np.cumprod([float(len(np.unique(values[at]))) for at in free[:-1]])
    for size in (np.flatnonzero(sizes <= 2 * height) + 1)[::-1]:  # few values, which fill a grid
        even = height > 2 and np.ptp(np.diff(first.clip(-1e100, 1e100)).round(6)) == 0
        grid = height > 3 and sizes[size - 1] > sizes[size - 2] if size > 1 else even
        if not run and (grid or counts(first)) and _distinct(found, known + free[:size]) == 1:
            run = free[:size]
    mixed = not known and (np.isnan(first) & (found.table.cells[:, free[0]] != "")).any()
    run = max(run, [at for at in named if at in free], free[: int(mixed)], key=len)
    return run if run[1:] or _distinct(found, known + run) > 0.5 else []


def _check_layout(found: Columns, keys: list[int], values: list[Array]) -> None:
    """Ask whether columns that look like the state's are the action and the next state."""
    rest, cells, roles = [at for at in found.at(None) if at not in keys], found.table.cells, []
    if len(keys) > 1 and len(rest) == 1:
        roles = ["state"] * (len(keys) - 1) + ["action", "value"]
    elif len(keys) == 3 and len(rest) < 4 and (abs(values[rest[0]] - 0.5) <= 0.5).all():
        sums = values[rest[0]].sum() / len(cells) / _distinct(found, keys[:2])
        if abs(sums - 1) < 0.01 and set(cells[:, keys[0]].flat) & set(cells[:, keys[2]].flat):
            roles = ["state", "action", "next_state", "probability", "reward", "terminated"]
    if roles:
        given = ",".join(map("{}={}".format, map(found.name, keys + rest), roles))
        doubt = f"the column {found.name(keys[roles.index('action')])!r} may hold the action"
        found.ask(doubt, f"--roles {shlex.quote(given)}", found.option("state", *keys))


def _check_rows(found: Columns) -> None:
    """Ask about rows that do not look like states."""
    head, table, free, state = found.head, found.table, found.at(None), found.at("state")
    if state and not found.reading.rows:
        keys = table.cells[:300, state[0]].tolist()
        moves = [all(matches(names.ACTION, one) for one in some) for some in (keys, head[1:])]
        by_column = table.name.lower().endswith(".json") and not head[0] and len(keys) <= len(free)
        by_column &= counts(numbers(head[1:])) and not any(re.search(r"\d", key) for key in keys)
        if matches("actions?(states?)?", head[state[0]]) or moves == [True, False] or by_column:
            found.ask("each row may be an action", "--rows actions", "--rows states")
    if state and not table.headed and matches(names.TOTAL, last := table.cells[-1, state[0]]):
        keep = "--labels " + ("both" if any(head) else "left")
        table.refuse(-1, f"{last!r} looks like no state; delete the row, or give {keep} to keep it")


def _check_actions(found: Columns, values: list[Array], words: set[int]) -> None:
    """Ask about columns of words, summaries, and whole numbers that may count or choose."""
    head, table, free, state = found.head, found.table, found.at(None), found.at("state")
    exact = [at for at in free if whole(values[at][np.isfinite(values[at])])]
    exact = exact if exact != free else []
    if not any(head):  # the first columns have been asked about
        exact = [*takewhile(exact.__contains__, free[::-1])][::-1]
    odd = [at for at in free if at in words or matches(names.SUMMARY, head[at].replace("(", ""))]
    for at in (at for at in exact if np.nanmin(values[at], initial=0) == 0 and at not in odd):
        own, others = (
            values[at].clip(-1e100, 1e100),
            [values[one] for one in free if one not in exact],
        )
        best = len(own) > 3 and np.ptp(own - np.nan_to_num(others).argmax(axis=0)) == 0
        large = len(own) > 7 or own.min() > 5 * abs(np.nanmax(others))
        large = (large or matches(names.STATE_PART, head[at])) and np.ptp(own) > 0
        odd += [at] * bool(best or (large and not matches(names.ACTION + r"|\d+", head[at])))
    if odd == free and not found.at("action"):
        raise QloomError(f"{table.name} holds no Q-values; give each action a column of numbers")
    if odd:
        doubt = f"{'each of ' * bool(odd[1:])}{found.names(odd)!r} may be no action"
        yes = found.option("ignored", *odd)
        if not state and (odd[1:] or odd[0] in words) and _distinct(found, odd) == 1:
            doubt, yes = f"the state may be in {found.names(odd)}", found.option("state", *odd)
        other = "ignored" if words & {*odd} and not state else "action"
        found.ask(doubt, yes, found.option(other, *odd))


def _distinct(found: Columns, columns: list[int]) -> float:
    """The share of the rows that these columns tell apart."""
    parts = (found.table.cells[:, at].tolist() for at in columns)
    return len(set(zip(*parts, strict=True))) / len(found.table.cells)

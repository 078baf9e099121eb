"""A Q-table from columns with roles: a row for each state, or for each state and action."""

import numpy as np

from qloom.bundle.table.policy import Policy, check_size, encoded
from qloom.mdp.encoding import Labels
from qloom.mdp.files.columns import Columns
from qloom.mdp.labels import Label, as_label, typed
from qloom.support.errors import QloomError
from qloom_model.arrays import Array


def policy(found: Columns) -> Policy:
    """A cell that is blank or not listed is a missing action."""
    table = found.table
    values = found.numbers(found.at("action" if found.wide else "value"), blank=-np.inf)
    for fold in [False] if found.wide else [True, False]:  # as long as no cell is listed twice
        keys, state = _labels(found, fold, "state")
        moves, action = _heads(found) if found.wide else _labels(found, fold, "action")
        actions = _in_order(moves) if found.wide else Labels.ordered(set(moves))
        states, places = encoded(table.name, list(dict.fromkeys(keys)), actions.count)
        if found.wide and isinstance(states, Labels):
            states = _in_order(list(dict.fromkeys(keys)))
            places = np.array([states.find(key) for key in dict.fromkeys(keys)])
        check_size(table.name, states.count, actions.count)
        place = dict(zip(dict.fromkeys(keys), places.tolist(), strict=True))
        columns = np.array([actions.find(move) for move in moves])[action]
        cells = np.array([place[key] for key in keys])[state, None] * actions.count
        cells = cells + (columns if found.wide else columns[:, None])
        repeated = np.ones(len(cells), bool)
        repeated[np.unique(cells[:, 0], return_index=True)[1]] = False
        if not repeated.any():
            break
    fault = "is listed twice; keep one row, or name all the state's columns with --state-columns"
    if repeated.any():
        found.refuse(repeated, found.at("state")[0], fault)
    q = np.full((states.count, actions.count), -np.inf)
    q.flat[cells] = values
    return Policy(table.name, q, states, actions, {"ignored": found.ignored})


def _labels(found: Columns, fold: bool, role: str) -> tuple[list[Label], Array]:
    if found.at(role):
        return found.labels(fold, role)[0]
    return list(range(len(found.table.cells))), np.arange(len(found.table.cells))


def _heads(found: Columns) -> tuple[list[Label], Array]:
    names = [as_label(found.head[at]) for at in found.at("action")]
    if not any(found.head):
        names = list(range(len(names)))
    for name in (name for name in names if name == "" or names.count(name) > 1):
        raise QloomError(f"{found.table.name}: the action {name!r} is blank or twice; rename it")
    return list(typed(names).values()), np.arange(len(names))


def _in_order(labels: list[Label]) -> Labels:
    """Names keep the table's order, and whole numbers their own places."""
    numbered = all(type(label) is int for label in labels)
    return Labels.ordered(labels) if numbered else Labels(tuple(labels))

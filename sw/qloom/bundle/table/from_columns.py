"""A Q-table from columns with roles: a row for each state, or for each state and action."""

import numpy as np

from qloom.bundle.table.policy import Policy, check_size, encoded
from qloom.mdp.encoding import Encoding, Labels
from qloom.mdp.files.columns import Columns
from qloom.mdp.labels import Label, as_label, typed
from qloom.support.errors import QloomError
from qloom_model.arrays import Array


def policy(found: Columns) -> Policy:
    """A cell that is blank or not listed is a missing action."""
    values = found.numbers(found.at("action" if found.wide else "value"), blank=-np.inf)
    # In a long table, two spellings are one name unless that would list a value twice.
    for fold in [False] if found.wide else [True, False]:
        actions, action = _actions(found, fold)
        states, state = _states(found, fold, actions.count)
        check_size(found.table.name, states.count, actions.count)
        places = state[:, None] * actions.count + action
        repeated = np.ones(len(places), bool)
        repeated[np.unique(places[:, 0], return_index=True)[1]] = False
        if not repeated.any():
            break
    else:
        fix = "keep one row, or name all the state's columns with --state-columns"
        found.refuse(repeated, found.at("state")[0], f"is listed twice; {fix}")
    q = np.full((states.count, actions.count), -np.inf)
    q.flat[places] = values
    return Policy(found.table.name, q, states, actions, {"ignored": found.ignored})


def _states(found: Columns, fold: bool, actions: int) -> tuple[Encoding, Array]:
    """The states, and the index of each row's."""
    if not found.at("state"):
        return Labels.counting(len(found.table.cells)), np.arange(len(found.table.cells))
    keys, codes = found.labels(fold, "state")[0]
    distinct = list(dict.fromkeys(keys))
    states, places = encoded(found.table.name, distinct, actions)
    if found.wide and isinstance(states, Labels):
        states, places = _in_order(distinct)
    place = dict(zip(distinct, places.tolist(), strict=True))
    return states, np.array([place[key] for key in keys])[codes]


def _actions(found: Columns, fold: bool) -> tuple[Labels, Array]:
    """The actions, and the index of each column's or, in a long table, of each row's."""
    if not found.wide:
        keys, codes = found.labels(fold, "action")[0]
        actions = Labels.ordered(set(keys))
        return actions, np.array([actions.find(key) for key in keys])[codes, None]
    heads = [as_label(found.head[at]) for at in found.at("action")]
    if not any(found.head):
        return _in_order(list(range(len(heads))))
    for name in heads:
        if name == "" or heads.count(name) > 1:
            fault = f"the action {name!r} is blank or twice"
            raise QloomError(f"{found.table.name}: {fault}; rename it")
    return _in_order(list(typed(heads).values()))


def _in_order(keys: list[Label]) -> tuple[Labels, Array]:
    """Labels and each key's index. Names keep their order, and whole numbers their own places."""
    if all(type(key) is int for key in keys):
        labels = Labels.ordered(keys)
        return labels, np.array([labels.find(key) for key in keys])
    return Labels(tuple(keys)), np.arange(len(keys))

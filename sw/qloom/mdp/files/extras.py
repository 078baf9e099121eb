"""What a list of outcomes may also hold: costs, a discount, a start, or logged steps to count."""

import re

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.mdp.files import names
from qloom.mdp.files.columns import FLAGS, Columns
from qloom.mdp.labels import as_part
from qloom.mdp.mdp import DEFAULT_GAMMA
from qloom.support.errors import QloomError
from qloom.support.tables.numbers import numbers
from qloom.support.tables.table import matches
from qloom_model.arrays import Array

_COST = ".*(cost|penalt|loss|fee).*"
_REWARD = ".*(reward|bonus|profit|revenue|payoff|utility).*"
_DERIVED = f"{names.INDEX}|(next|new|total|cum|sum|episode|mean|avg|average).*"


def check_columns(found: Columns, given: set[int]) -> None:
    """Ask about each column that could change the problem, unless the user has `given` its role."""
    found.give("ignored", found.at("value"))
    if found.at("probability"):
        found.give("ignored", found.at("count", "episode", "step"))
    for at in sorted(set(found.at("reward", "cost")) - given):
        if found.roles[at] == "reward":
            unclear = bool(re.search("cost|loss|penalt", found.head[at].casefold()))
        else:
            costs = found.numbers([at], blank=0)
            unclear = costs.max() <= 0 and costs.min() < 0
        if unclear:
            doubt = f"the column {found.head[at]!r} may be a cost, which is subtracted"
            found.ask(doubt, found.option("cost", at), found.option("reward", at))
    for at in found.at(None):
        if role := _possible_role(found, at):
            doubt = f"the column {found.head[at]!r} may have the role {role}"
            found.ask(doubt, found.option(role, at), found.option("ignored", at))


def _possible_role(found: Columns, at: int) -> str | None:
    """What a column with an unknown name could be."""
    name = found.head[at]
    if matches(_DERIVED, name):
        return None
    cells = sorted(set(found.table.cells[:, at].tolist()) - {""})[:1000]
    values, flags = numbers(cells), {FLAGS.get(cell.casefold()) for cell in cells}
    numeric = bool(cells) and not np.isnan(values).any()
    if numeric and matches(f"{_COST}|{_REWARD}", name):
        return "cost" if matches(_COST, name) else "reward"
    if True in flags and None not in flags and not found.at("terminated"):
        return "terminated"
    if numeric and values.min() >= 0 and not found.at("probability", "count"):
        return "probability" if values.max() <= 1 else "count"
    return None


def counted(found: Columns, states: Labels, pairs: Array) -> Array:
    """The probability of each row of a log, which is its share of its state and action's steps."""
    real = isinstance(as_part(str(states.names[0])), float | tuple) and "." in str(states.names[0])
    if real and states.count > max(0.9 * len(pairs), 20):
        raise QloomError(f"{found.table.name} logs states that hardly repeat; put them in bins")
    counts = found.numbers(found.at("count")).prod(axis=1)  # 1 if there is no such column
    for at in found.at("count"):
        found.refuse(counts < 0, at, "is negative; correct it")
    pair = np.unique(pairs, return_inverse=True)[1]
    return np.asarray(counts / np.bincount(pair, counts)[pair].clip(1e-300))


def gamma(found: Columns) -> float:
    """The one discount in its column. Blank cells do not count."""
    for at in found.at("gamma"):
        given = found.numbers([at], blank=-np.inf).ravel()
        bad = (given > -np.inf) & ((given != given.max()) | (given < 0) | (given > 1))
        fix = f"correct it, or give {found.option('ignored', at)}"
        found.refuse(bad, at, f"is not one discount from 0 to 1 for all rows; {fix}")
        if given.max() >= 0:
            return float(given.max())
    return DEFAULT_GAMMA


def start(found: Columns, states: Labels, state: Array) -> Array | None:
    """The weight of each state, from a column or from where a log's episodes begin."""
    cells = found.table.cells
    for at in found.at("start"):
        texts = set(cells[:, at].tolist())
        if len(texts) == 1 and (named := states.find(*texts)) is not None:
            return np.asarray(np.arange(states.count) == named, float)
        flags = all(text.casefold() in FLAGS for text in texts)
        given = found.flags(at) if flags else found.numbers([at], blank=0).ravel()
        if not found.at("probability"):
            return np.bincount(state, given, states.count)
        weights = np.zeros(states.count)
        np.maximum.at(weights, state, given)
        fault = "differs from another of this state; give each state one weight of 0 or more"
        found.refuse((given != 0) & (given != weights[state]), at, fault)
        return weights
    for at in found.at("episode"):
        backwards = np.argsort(found.numbers(found.at("step")).sum(axis=1), kind="stable")[::-1]
        first = dict(zip(cells[backwards, at].tolist(), state[backwards].tolist(), strict=True))
        return np.bincount(list(first.values()), minlength=states.count).astype(float)
    return None

"""An MDP from a table with one outcome a row, or from a log with one step a row."""

from dataclasses import replace
from os.path import commonprefix

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.mdp.files.columns import NOTHING, Columns
from qloom.mdp.labels import FLAGS, as_label, as_part
from qloom.mdp.mdp import DEFAULT_GAMMA, MDP
from qloom.support.errors import QloomError
from qloom.support.tables.table import matches
from qloom_model.arrays import Array

_FEW = 3  # next states with no rows. A file with more means them as ends.


def problem(found: Columns) -> MDP:
    """Costs are subtracted from rewards. With no probabilities, the rows are counted."""
    table, logged = found.table, not found.at("probability")
    rows = np.zeros((len(table.cells), 6))
    rows[:, 3] = found.numbers(found.at("probability") or found.at("count")).prod(axis=1)
    for at in found.at("count"):
        found.refuse(rows[:, 3] < 0, at, "is negative; correct it")
    rows[:, 3] /= 100 if 1.05 < rows[:, 3].max() <= 100 and rows[:, 3].sum() % 100 == 0 else 1
    rows[:, 4] = found.numbers(found.at("reward")).sum(axis=1)
    rows[:, 4] -= found.numbers(found.at("cost"), blank=0).sum(axis=1)
    cut = np.any([_flags(found, at) for at in found.at("truncated")], axis=0)
    for at in found.at("terminated"):  # `done` is also true where a time limit cut the episode
        rows[_flags(found, at) & ~(cut & (not matches(".*termina.*", found.head[at]))), 5] = 1
    for own, after in zip(found.at("state"), found.at("next_state"), strict=True):
        ends = np.flatnonzero(rows[:, 5])  # these need no next state, so their own stands in
        blank = [cell.casefold() in (*NOTHING, "na") for cell in table.cells[ends, after].tolist()]
        table.cells[ends[blank], after] = table.cells[ends[blank], own]

    def build(fold: bool) -> MDP:
        states, (rows[:, 0], rows[:, 2]) = _indexed(found, fold, "state", "next_state")
        actions, (rows[:, 1],) = _indexed(found, fold, "action")
        if logged:
            real = np.asarray(as_part(str(states.names[0]))).dtype.kind == "f"
            if real and states.count > max(0.9 * len(rows), 20):
                raise QloomError(f"{table.name} logs states that hardly repeat; put them in bins")
            pair = np.unique(rows[:, 0] * actions.count + rows[:, 1], return_inverse=True)[1]
            rows[:, 3] /= np.bincount(pair, rows[:, 3])[pair].clip(1e-300)
        start, gamma = _start(found, states, rows[:, 0].astype(int)), _gamma(found)
        return MDP.from_outcomes(
            table.name, states, actions, rows, start, gamma, rows=table.numbers
        )

    # Two spellings are one name, unless that merges rows which are whole without it.
    try:
        mdp = build(fold=not logged)
    except QloomError as error:
        try:
            mdp = build(fold=False)
        except QloomError:
            raise error from None
    if not logged:
        _check_spelling(found, mdp.state_labels, rows)
    return replace(mdp, ignored=found.ignored)


def _indexed(found: Columns, fold: bool, *roles: str) -> tuple[Labels, list[Array]]:
    spelt = found.labels(fold, *roles)
    labels = Labels.ordered({label for some, _ in spelt for label in some})
    places = {label: at for at, label in enumerate(labels.names)}
    own, codes = spelt[0]
    hashed = [str(one)[:1] == "#" and as_label(one[1:]) in places for one in own]
    fault = "may be commented out; delete the row, or rename it"
    found.refuse(np.array(hashed)[codes], found.at(roles[0])[0], fault)
    return labels, [np.array([places[label] for label in some])[codes] for some, codes in spelt]


def _flags(found: Columns, at: int) -> Array:
    cells = found.table.cells[:, at].tolist()
    known = {cell: FLAGS.get(str(as_label(cell)).casefold(), -1) for cell in set(cells)}
    flags = np.fromiter(map(known.__getitem__, cells), np.int8)
    fix = f"correct it, or give {found.option('ignored', at)}"
    found.refuse(flags < 0, at, f"is neither true nor false; {fix}")
    return np.asarray(flags > 0)


def _gamma(found: Columns) -> float:
    for at in found.at("gamma"):
        given = found.numbers([at], blank=-np.inf).ravel()
        bad = (given > -np.inf) & ((given != given.max()) | (given < 0) | (given > 1))
        fix = f"correct it, or give {found.option('ignored', at)}"
        found.refuse(bad, at, f"is not one discount from 0 to 1 for all rows; {fix}")
        return float(given.max()) if given.max() >= 0 else DEFAULT_GAMMA
    return DEFAULT_GAMMA


def _start(found: Columns, states: Labels, state: Array) -> Array | None:
    """The weight of each state, from a column or from where a log's episodes begin."""
    cells, weights = found.table.cells, np.zeros(states.count)
    for at in found.at("start"):
        texts = set(cells[:, at].tolist())
        if len(texts) == 1 and (named := states.find(*texts)) is not None:
            return np.asarray(np.arange(states.count) == named, float)
        flags = all(text.casefold() in FLAGS for text in texts)
        given = _flags(found, at) if flags else found.numbers([at], blank=0).ravel()
        np.maximum.at(weights, state, given)
        if found.at("probability"):
            fault = "differs from another of this state; give each state one weight of 0 or more"
            found.refuse((given != 0) & (given != weights[state]), at, fault)
        return weights if found.at("probability") else np.bincount(state, given, states.count)
    for at in found.at("episode"):
        order = np.argsort(found.numbers(found.at("step")).sum(axis=1), kind="stable")[::-1]
        first = dict(zip(cells[order, at].tolist(), state[order].tolist(), strict=True))
        return np.bincount(list(first.values()), minlength=states.count).astype(float)
    return None


def _check_spelling(found: Columns, states: Labels, outcomes: Array) -> None:
    """A next state with no rows of its own ends the episode, unless it looks like a slip."""
    own, after = outcomes[:, [0, 2]].astype(np.int64).T
    acting = np.bincount(own, minlength=states.count) > 0
    rows = np.flatnonzero(~acting[after] & (outcomes[:, 3] > 0) & (outcomes[:, 5] == 0))
    if not (marks_ends := outcomes[:, 5].any()):  # a true end is seldom named only once
        _, first, uses = np.unique(after[rows], return_index=True, return_counts=True)
        rows = rows[first[(uses == 1) & (len(uses) <= _FEW)]]
    for row in rows.tolist():
        name = str(states.label(after[row]))
        others = (str(states.label(state)) for state in np.flatnonzero(acting).tolist())
        if (near := next((one for one in others if _slip(name, one)), None)) or marks_ends:
            fix = f"write {near!r:.40} if that is meant" if near else "give it some"
            fix += ", or put true in a column terminated if the episode ends there"
            found.table.refuse(row, f"the next state {name!r:.40} has no rows of its own; {fix}")


def _slip(name: str, other: str) -> bool:
    """Whether one small letter inside a word is added, dropped, changed or swapped."""
    same = commonprefix([name, other])  # noqa: RUF071, since these are no paths
    ours, theirs = name[len(same) :], other[len(same) :]
    swapped = theirs[1::-1] + theirs[2:]
    close = ours[1:] in (theirs, theirs[1:]) or ours in (theirs[1:], swapped)
    letters = same[-1:] + ours[:1] + theirs[:1]
    return close and len(other) > 2 and bool(same) and letters.isalpha() and letters[1:].islower()

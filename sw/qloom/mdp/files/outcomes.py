"""An MDP from a table with one outcome a row, or from a log with one step a row."""

from dataclasses import replace
from os.path import commonprefix

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.mdp.files import extras
from qloom.mdp.files.columns import NOTHING, Columns
from qloom.mdp.labels import as_label
from qloom.mdp.mdp import MDP
from qloom.support.errors import QloomError
from qloom.support.tables.table import matches
from qloom_model.arrays import Array

_FEW = 3  # next states with no rows. A file with more means them as ends.


def problem(found: Columns) -> MDP:
    """Costs are subtracted from rewards. With no probabilities, the rows are counted."""
    table, logged = found.table, not found.at("probability")
    rows = np.zeros((len(table.cells), 6))
    state, action, next_state, probability, reward, terminated = rows.T
    probability[:] = found.numbers(found.at("probability")).prod(axis=1)
    if 1.05 < probability.max() <= 100 and probability.sum() % 100 == 0:  # they are percentages
        probability /= 100
    reward += found.numbers(found.at("reward")).sum(axis=1)
    reward -= found.numbers(found.at("cost"), blank=0).sum(axis=1)
    terminated[:] = _ends(found)

    def build(fold: bool) -> MDP:
        states, (state[:], next_state[:]) = _indexed(found, fold, "state", "next_state")
        actions, (action[:],) = _indexed(found, fold, "action")
        if logged:
            probability[:] = extras.counted(found, states, state * actions.count + action)
        start, gamma = extras.start(found, states, state.astype(int)), extras.gamma(found)
        mdp = MDP.from_outcomes(table.name, states, actions, rows, start, gamma, table.numbers)
        return replace(mdp, ignored=found.ignored)

    if logged:
        return build(fold=False)
    # Two spellings are one name, unless that merges rows which are whole without it.
    try:
        mdp = build(fold=True)
    except QloomError as error:
        try:
            mdp = build(fold=False)
        except QloomError:
            raise error from None
    _check_spelling(found, mdp.state_labels, rows)
    return mdp


def _ends(found: Columns) -> Array:
    """Which rows end an episode. Where their next state is blank, their own is written in."""
    cells = found.table.cells
    cut = np.any([found.flags(at) for at in found.at("truncated")], axis=0)
    ends = np.zeros(len(cells), bool)
    for at in found.at("terminated"):  # `done` is also true where a time limit cut the episode
        ends |= (
            found.flags(at) if matches(".*termina.*", found.head[at]) else found.flags(at) & ~cut
        )
    rows = np.flatnonzero(ends)
    for own, after in zip(found.at("state"), found.at("next_state"), strict=True):
        blank = rows[[cell.casefold() in (*NOTHING, "na") for cell in cells[rows, after].tolist()]]
        cells[blank, after] = cells[blank, own]
    return ends


def _indexed(found: Columns, fold: bool, *roles: str) -> tuple[Labels, list[Array]]:
    """The labels that some roles share, and each role's rows as indices."""
    coded = found.labels(fold, *roles)
    labels = Labels.ordered({label for some, _ in coded for label in some})
    places = {label: at for at, label in enumerate(labels.names)}
    own, codes = coded[0]
    hashed = [str(one).startswith("#") and as_label(one[1:]) in places for one in own]
    fault = "may be commented out; delete the row, or rename it"
    found.refuse(np.array(hashed)[codes], found.at(roles[0])[0], fault)
    return labels, [np.array([places[label] for label in some])[codes] for some, codes in coded]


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

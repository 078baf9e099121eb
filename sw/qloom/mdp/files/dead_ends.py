"""A next state with no rows of its own ends the episode, unless it looks like a slip."""

from os.path import commonprefix

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.mdp.files.columns import Table
from qloom_model.state import Array

_FEW = 3  # such states. A file with more means them as ends.


def check(table: Table, states: Labels, outcomes: Array) -> None:
    """`outcomes` has rows of (state, action, next state, probability, reward, terminated)."""
    own, after = outcomes[:, [0, 2]].astype(np.int64).T
    acting = np.bincount(own, minlength=states.count) > 0
    rows = np.flatnonzero(~acting[after] & (outcomes[:, 3] > 0) & (outcomes[:, 5] == 0))
    marks_ends = outcomes[:, 5].any()
    if not marks_ends:  # a true end is seldom named only once
        _, first, uses = np.unique(after[rows], return_index=True, return_counts=True)
        rows = rows[first[(uses == 1) & (len(uses) <= _FEW)]]
    for row in rows.tolist():
        name = str(states.label(after[row]))
        others = (str(states.label(state)) for state in np.flatnonzero(acting).tolist())
        if (near := next((one for one in others if _slip(name, one)), None)) or marks_ends:
            fix = f"write {near!r:.40} if that is meant" if near else "give it some"
            table.refuse(
                row,
                f"the next state {name!r:.40} has no rows of its own; {fix}, or put true in a "
                "column terminated if the episode ends there",
            )


def _slip(name: str, other: str) -> bool:
    """Whether one small letter inside a word is added, dropped, changed or swapped."""
    same = commonprefix([name, other])  # noqa: RUF071, since these are no paths
    ours, theirs = name[len(same) :], other[len(same) :]
    swapped = theirs[1::-1] + theirs[2:]
    close = ours[1:] in (theirs, theirs[1:]) or ours in (theirs[1:], swapped)
    letters = same[-1:] + ours[:1] + theirs[:1]
    return close and len(other) > 2 and bool(same) and letters.isalpha() and letters[1:].islower()

"""A next state with no rows of its own ends the episode, unless it looks like a slip."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.mdp.files.columns import Table
from qloom_model.state import Array

_MOST_PAIRS = 100_000  # of names that are compared


def check(table: Table, states: Labels, outcomes: Array) -> None:
    """`outcomes` has a row of (state, action, next state, probability, reward, terminated) each."""
    own, after = outcomes[:, [0, 2]].astype(np.int64).T
    acting = np.bincount(own, minlength=states.count) > 0
    rows = np.flatnonzero(~acting[after] & (outcomes[:, 3] > 0) & (outcomes[:, 5] == 0))
    marks_ends = outcomes[:, 5].any()
    if not marks_ends:  # a true end is seldom named only once
        rows = rows[np.bincount(after)[after[rows]] == 1]
    by_numbers: dict[str, list[str]] = defaultdict(list)
    for state in np.flatnonzero(acting).tolist() if len(rows) else ():
        by_numbers[_numbers(name := str(states.label(state)))].append(name)
    for row in rows[: _MOST_PAIRS // max(map(len, by_numbers.values()), default=1) + 1].tolist():
        name = str(states.label(after[row]))
        near = next((one for one in by_numbers[_numbers(name)] if _slip(name, one)), None)
        if near or marks_ends:
            fix = f"write {near!r:.40} if that is meant" if near else "give it some"
            table.refuse(
                row,
                f"the next state {name!r:.40} has no rows of its own; {fix}, or put true in a "
                "column terminated if the episode ends there",
            )


def _numbers(name: str) -> str:
    return " ".join(re.findall(r"\d+", name))


def _slip(name: str, other: str) -> bool:
    """Whether it has a few letters too many, too few, or in another order."""
    jumbled = len(name) > 2 and sorted(name) == sorted(other) and name[0] == other[0]
    return jumbled or SequenceMatcher(None, name, other).ratio() > 0.8

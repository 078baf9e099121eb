"""The outcomes in an array P, in any of the layouts that the MDP toolboxes use.

In the name of a layout, A is the action, S the state and N the next state. Python's toolbox has
ASN, MATLAB's SNA or a cell for each action, and QuantEcon SAN or a row for each state-action pair.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from qloom.mdp.mdp import check_size
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

MAX_OUTCOMES = 1 << 26
_LAYOUTS = "ASN", "SNA", "SAN"


@dataclass(frozen=True)
class Transitions:
    """Outcomes in order. A pair whose row is zero has one of probability 0, which stays put."""

    path: Path
    states: int
    actions: int
    layout: str
    pair: Array
    next_state: Array
    probability: Array
    listed: Array | None = None  # the pair of each of P's rows, if it has a row for each pair

    @classmethod
    def of_matrices(cls, path: Path, array: Any, layout: str | None) -> Self:
        """From three axes, or from a list with a matrix for each action."""
        if isinstance(array, list):
            layout = "SNA"
        else:
            array = np.atleast_3d(array)  # MATLAB drops the axis of a single action
            layout = _layout(path, array, layout)
            array = _by_action(array, layout)
        states, actions = array[0].shape[0] if len(array) else 0, len(array)
        if not states or any(matrix.shape != (states, states) for matrix in array):
            raise QloomError(
                f"{path}: P needs a square matrix of one size for each action; correct it"
            )
        _check_size(path, states, actions, array)
        stacked = sparse.vstack([sparse.csr_array(matrix) for matrix in array], "csr")
        rows = np.arange(states * actions).reshape(actions, states).T.ravel()
        return cls(path, states, actions, layout, *_outcomes(stacked[rows], actions))

    @classmethod
    def of_pairs(cls, path: Path, array: Any, state: Array, action: Array) -> Self:
        """From a row for each pair, with its state and its action."""
        matrix = array[0] if isinstance(array, list) else array
        fits = matrix.ndim == 2 and len(state) == len(action) == matrix.shape[0] > 0
        if not fits or state.max() >= matrix.shape[1]:
            raise QloomError(
                f"{path}: the transitions have the shape {matrix.shape}; give a row for each of "
                f"the {len(state)} pairs, and a column for each state"
            )
        states, actions = matrix.shape[1], int(action.max()) + 1
        _check_size(path, states, actions, [matrix])
        if len(np.unique(pair := state * actions + action)) < len(pair):
            raise QloomError(f"{path} lists a state and action twice; keep one")
        places = np.ones(len(pair)), (pair, np.arange(len(pair)))
        rows = sparse.csr_array(places, (states * actions, len(pair))) @ sparse.csr_array(matrix)
        return cls(path, states, actions, "SAN", *_outcomes(rows, actions), pair)

    def by_state(self, array: Any) -> bool:
        """Whether an array has one value for each state, whatever the action."""
        if isinstance(array, list) or self.listed is not None or self.actions == 1:
            return False
        return bool(array.size == self.states == max(array.shape, default=1))

    def spread(self, name: str, array: Any) -> Array:
        """Each outcome's value in an array by state, by pair or by transition."""
        states, actions = shape = self.states, self.actions
        if isinstance(array, list) and [one.shape for one in array] == [shape]:
            array = sparse.coo_array(array[0]).toarray()
        if isinstance(array, list):
            if [one.shape for one in array] != [(states, states)] * actions:
                raise QloomError(f"{self.path}: {name}'s matrices do not match P's; correct it")
            stacked = sparse.vstack([sparse.csr_array(one) for one in array], "csr")
            return np.asarray(
                stacked[self.pair % actions * states + self.pair // actions, self.next_state]
            )
        if self.listed is not None and array.size == len(self.listed):
            array = np.bincount(self.listed, array.ravel(), states * actions).reshape(shape)
        if array.shape in (shape, (actions, states)):
            return np.asarray((array if array.shape == shape else array.T).ravel()[self.pair])
        if array.size == states == max(array.shape, default=1):
            return np.asarray(array.ravel()[self.pair // actions])
        whole = _by_action(np.atleast_3d(array), self.layout) if array.ndim in (2, 3) else array
        if whole.shape != (actions, states, states):
            raise QloomError(
                f"{self.path}: {name} has the shape {array.shape}; give it P's, {shape} or "
                f"({states},)"
            )
        return np.asarray(whole[self.pair % actions, self.pair // actions, self.next_state])


def _check_size(path: Path, states: int, actions: int, matrices: Any) -> None:
    check_size(str(path), states, actions)
    count = sum(one.nnz if sparse.issparse(one) else np.count_nonzero(one) for one in matrices)
    if count > MAX_OUTCOMES:
        raise QloomError(
            f"{path}: P has {count:,} entries that are not zero; give at most {MAX_OUTCOMES:,}, "
            "perhaps by setting the smallest probabilities to zero"
        )


def _outcomes(rows: Any, actions: int) -> tuple[Array, Array, Array]:
    """The pairs, next states and probabilities of a sparse matrix with a row for each pair."""
    rows.eliminate_zeros()
    rows.sum_duplicates()
    counts, after, probability = (
        np.diff(rows.indptr),
        rows.indices,
        rows.data.astype(float, copy=False),
    )
    if len(empty := np.flatnonzero(counts == 0)):
        after = np.insert(after, rows.indptr[empty], empty // actions)
        probability = np.insert(probability, rows.indptr[empty], 0)
    return (
        np.repeat(np.arange(len(counts), dtype=np.int32), np.maximum(counts, 1)),
        after,
        probability,
    )


def _by_action(array: Array, layout: str) -> Array:
    return array.transpose([layout.index(axis) for axis in "ASN"])


def _layout(path: Path, array: Array, given: str | None) -> str:
    """The one layout that the shape allows, or failing that the sums."""

    def square(layout: str) -> bool:
        return bool(array.shape[layout.index("S")] == array.shape[layout.index("N")])

    def stochastic(layout: str) -> bool:
        sums = array.sum(axis=layout.index("N"))
        return bool(((sums == 0) | (np.abs(sums - 1) <= 0.05)).all())

    layouts = [one for one in ([given] if given else _LAYOUTS) if array.ndim == 3 and square(one)]
    if not layouts:
        wanted = f"the axes {given}" if given else "an axis for the action and two for the states"
        raise QloomError(f"{path}: P has the shape {array.squeeze().shape}; give it {wanted}")
    if len(layouts) > 1 and array.size > 1:
        layouts = [one for one in layouts if stochastic(one)] or layouts
        if len(layouts) > 1:
            raise QloomError(
                f"{path}: P has as many states as actions, so its axes could be in several orders; "
                f"give --axes {' or '.join(layouts)} (Action, State, Next state)"
            )
    return layouts[0]

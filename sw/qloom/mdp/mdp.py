"""A finite MDP, stored as a sparse list of outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from qloom.errors import QloomError
from qloom_model.state import Array

DEFAULT_GAMMA = 0.99
MAX_PAIRS = 1 << 24
_MAX_REWARD = 1e100  # so that its square is still finite
_ROUNDING = 1e-3  # how far a row's probabilities may sum from 1


@dataclass(frozen=True, eq=False)
class MDP:
    """Outcomes sorted by pair, which is state · actions + action. A pair with none is missing."""

    name: str
    states: int
    actions: int
    pair: Array  # (outcomes,)
    next_state: Array  # (outcomes,)
    probability: Array  # (outcomes,)
    reward: Array  # (outcomes,)
    terminated: Array  # (outcomes,) bool
    start: Array  # (states,) probabilities
    gamma: float  # the discount to use unless told otherwise

    @classmethod
    def from_outcomes(
        cls,
        name: str,
        states: int,
        actions: int,
        outcomes: ArrayLike,
        start: ArrayLike,
        gamma: float = DEFAULT_GAMMA,
    ) -> Self:
        """Check and merge rows of (state, action, next state, probability, reward, terminated)."""
        check_size(name, states, actions)
        rows = np.asarray(outcomes, float).reshape(-1, 6)
        indices = rows[:, :3]
        outside = (
            (indices < 0) | (indices >= (states, actions, states)) | (indices != np.floor(indices))
        )
        for bad, fault in [
            (~np.isfinite(rows).all(axis=1), "holds a value that is not a finite number"),
            (np.abs(rows[:, 4]) > _MAX_REWARD, f"has a reward beyond {_MAX_REWARD:g}"),
            (outside.any(axis=1), f"lies outside {states} states × {actions} actions"),
            (rows[:, 3] < 0, "has a negative probability"),
        ]:
            if bad.any():
                state, action = rows[bad.argmax(), :2]
                raise QloomError(
                    f"{name}: an outcome of state {state:g}, action {action:g} {fault}; correct it"
                )
        if not len(rows):
            raise QloomError(f"{name}: the transition table is empty; fill it")

        pair = (rows[:, 0] * actions + rows[:, 1]).astype(np.int64)
        total = np.bincount(pair, rows[:, 3])[pair]
        if (off := np.abs(total - 1) > _ROUNDING).any():
            state, action = divmod(pair[off.argmax()], actions)
            raise QloomError(
                f"{name}: the probabilities of state {state}, action {action} sum to "
                f"{total[off.argmax()]:g}; make them sum to 1"
            )

        next_state = rows[:, 2].astype(np.int64)
        dead_end = np.bincount(pair // actions, minlength=states) == 0
        keys = np.stack([pair, next_state, rows[:, 4], (rows[:, 5] != 0) | dead_end[next_state]])
        order = np.flatnonzero(rows[:, 3] > 0)
        order = order[np.lexsort(keys[::-1, order])]
        first = np.flatnonzero(np.r_[True, np.diff(keys[:, order]).any(axis=0)])
        probability = np.add.reduceat((rows[:, 3] / total)[order], first)
        kept = order[first]
        ends = keys[3, kept] != 0
        mdp = cls(
            name,
            states,
            actions,
            pair[kept],
            next_state[kept],
            probability,
            rows[kept, 4],
            ends,
            np.zeros(states),
            gamma,
        )
        return mdp.starting_from(start)

    def starting_from(self, start: ArrayLike) -> Self:
        """The same problem from one start state, or from a weight for each state."""
        weights = np.asarray(start)
        if weights.ndim == 0:
            weights = (np.arange(self.states) == weights.item()).astype(float)
            if not weights.any():
                raise QloomError(
                    f"{self.name} has no state {start!r}; start in one of 0 to {self.states - 1}"
                )
        if weights.shape != (self.states,) or not (
            weights.min() >= 0 and 0 < weights.sum() < np.inf
        ):
            raise QloomError(
                f"{self.name}: the start is no distribution; give each state a weight of 0 or more"
            )
        if (stuck := (weights > 0) & ~self.allowed.any(axis=1)).any():
            raise QloomError(
                f"{self.name}: start state {stuck.argmax()} has no action; start elsewhere"
            )
        return replace(self, start=weights / weights.sum())

    @cached_property
    def allowed(self) -> Array:
        """(states, actions): whether the state has the action."""
        return self.by_pair(self.probability) > 0

    @cached_property
    def outcome_counts(self) -> Array:
        """(pairs,): how many outcomes each has."""
        return np.bincount(self.pair, minlength=self.states * self.actions)

    @cached_property
    def mean_reward(self) -> Array:
        """(states, actions): the expected reward of one step."""
        return self.by_pair(self.probability * self.reward)

    @cached_property
    def onward(self) -> Any:
        """Sparse (pairs, states): the probability of going on to each state, not terminating."""
        on = ~self.terminated
        entries = self.probability[on], (self.pair[on], self.next_state[on])
        return sparse.csr_array(entries, shape=(self.states * self.actions, self.states))

    @cached_property
    def dense_onward(self) -> Array:
        """`onward` as a plain array."""
        return np.asarray(self.onward.toarray())

    @cached_property
    def reachable(self) -> Array:
        """(states,): whether an episode can come to act in the state."""
        pair, after = self.onward.nonzero()
        steps = np.ones(len(pair)), (pair // self.actions, after)
        return reached(sparse.csr_array(steps, shape=(self.states, self.states)), self.start > 0)

    def by_pair(self, values: Array) -> Array:
        """Sum a value of each outcome into (states, actions)."""
        return np.bincount(self.pair, values, self.states * self.actions).reshape(self.states, -1)

    def expected(self, values: Array) -> Array:
        """(states, actions): the expectation of a value of the next state, zero on termination."""
        return np.asarray(self.onward @ values).reshape(self.states, -1)


def reached(graph: Any, sources: Array) -> Array:
    """Which nodes of a sparse graph can be reached from those marked in `sources`."""
    hops = csgraph.dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)
    return np.asarray(np.isfinite(hops))


def check_size(name: str, states: int, actions: int) -> None:
    """Refuse a problem past the limit of every backend."""
    if states * actions > MAX_PAIRS or actions > 1 << 12:
        raise QloomError(
            f"{name} has {states:,} states × {actions:,} actions; use a problem with at most "
            f"{MAX_PAIRS:,} pairs and 4,096 actions"
        )

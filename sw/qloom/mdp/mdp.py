"""A finite MDP, stored as a sparse list of outcomes."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from qloom.errors import QloomError
from qloom.mdp.encoding import Labels
from qloom.mdp.spelling import as_key
from qloom_model.state import Array

DEFAULT_GAMMA = 0.99
MAX_PAIRS = 1 << 24
_MAX_REWARD = 1e100  # so that its square is still finite
_ROUNDING = 1e-3, 0.05  # the least and the most that probabilities may sum away from 1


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
    state_labels: Labels
    action_labels: Labels
    ignored: tuple[str, ...] = ()  # the columns or arrays of its file that play no part

    @classmethod
    def from_outcomes(
        cls,
        name: str,
        states: int | Labels,
        actions: int | Labels,
        outcomes: ArrayLike,
        start: ArrayLike | None,
        gamma: float = DEFAULT_GAMMA,
        rows: Array | None = None,
    ) -> Self:
        """Check and merge rows of (state, action, next state, probability, reward, terminated).

        They hold indices. With no `start` it is uniform. `rows` numbers them as their file does.
        """
        labels = [
            one if isinstance(one, Labels) else Labels.counting(one) for one in (states, actions)
        ]
        states, actions = (one.count for one in labels)
        check_size(name, states, actions)
        listed = np.asarray(outcomes, float).reshape(-1, 6)
        pair, total = _checked(name, labels[0], labels[1], listed, rows)

        next_state = listed[:, 2].astype(np.int64)
        dead_end = np.bincount(pair // actions, minlength=states) == 0
        ends = (listed[:, 5] != 0) | dead_end[next_state]
        key, reward = (pair * states + next_state) << 1 | ends, listed[:, 4]
        order = np.flatnonzero(listed[:, 3] > 0)
        order = order[np.argsort(key[order], kind="stable")]
        # Sorting by reward too is slow, so only outcomes that agree in all else have it done.
        same = np.diff(key[order]) == 0
        tied = np.r_[same, False] | np.r_[False, same]
        order[tied] = order[tied][np.lexsort((reward[order[tied]], key[order[tied]]))]
        first = np.flatnonzero(np.r_[True, ~same | (np.diff(reward[order]) != 0)])
        probability = np.add.reduceat((listed[:, 3] / total)[order], first)
        kept = order[first]
        mdp = cls(
            name,
            states,
            actions,
            pair[kept],
            next_state[kept],
            probability,
            reward[kept],
            ends[kept],
            np.zeros(states),
            gamma,
            *labels,
        )
        return mdp.starting_from(1.0 - dead_end if start is None else start)

    @property
    def fingerprint(self) -> str:
        """The same for two problems only if they train alike."""
        digest = hashlib.sha256(repr((self.states, self.actions, self.gamma)).encode())
        for name in "pair", "next_state", "probability", "reward", "terminated", "start":
            digest.update(getattr(self, name).tobytes())
        return digest.hexdigest()

    def starting_from(self, start: ArrayLike) -> Self:
        """The same problem from the state with one label, or from a weight for each state."""
        weights = np.asarray(start)
        if weights.ndim == 0:
            weights = (np.arange(self.states) == self.state_labels.find(start)).astype(float)
            if not weights.any():
                raise QloomError(
                    f"{self.name} has no state {as_key(start)!r:.60}; "
                    f"start in one of {self.state_labels}"
                )
        if weights.shape != (self.states,) or not (
            weights.min() >= 0 and 0 < weights.sum() < np.inf
        ):
            raise QloomError(
                f"{self.name}: the start is no distribution; give each state a weight of 0 or more"
            )
        if (stuck := (weights > 0) & ~self.allowed.any(axis=1)).any():
            raise QloomError(
                f"{self.name}: start state {self.state_labels.label(int(stuck.argmax()))} "
                "has no action; start elsewhere"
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


def _checked(
    name: str, states: Labels, actions: Labels, listed: Array, rows: Array | None
) -> tuple[Array, Array]:
    """Each outcome's pair, and the sum of that pair's probabilities."""

    def refuse(bad: Any, fault: str) -> None:
        for at in np.flatnonzero(bad)[:1]:
            state, action = (
                labels.label(int(index)) if index in range(labels.count) else f"{index:g}"
                for labels, index in zip((states, actions), listed[at, :2].tolist(), strict=True)
            )
            place = name if rows is None else f"{name}, row {rows[at]}"
            raise QloomError(f"{place}: {fault.format(f'state {state}, action {action}')}")

    if not len(listed):
        raise QloomError(f"{name}: the transition table is empty; fill it")
    indices, probability = listed[:, :3], listed[:, 3]
    sizes = states.count, actions.count, states.count
    outside = (indices < 0) | (indices >= sizes) | (indices != np.floor(indices))
    for bad, fault in [
        (~np.isfinite(listed).all(axis=1), "holds a value that is not a finite number"),
        (np.abs(listed[:, 4]) > _MAX_REWARD, f"has a reward beyond {_MAX_REWARD:g}"),
        (outside.any(axis=1), f"lies outside {states.count} states × {actions.count} actions"),
        (probability < 0, "has a negative probability"),
    ]:
        refuse(bad, f"an outcome of {{}} {fault}; correct it")

    pair = (listed[:, 0] * actions.count + listed[:, 1]).astype(np.int64)
    total, outcomes = np.bincount(pair, probability)[pair], np.bincount(pair)[pair]
    # Probabilities written to two or three places may each be half a unit of the last one out.
    allowance = np.full(len(pair), _ROUNDING[0])
    for places in 3, 2:
        finer = np.bincount(pair, np.abs(probability.round(places) - probability) > 1e-7)[pair]
        allowance[finer == 0] = np.clip(outcomes[finer == 0] * 0.50001 / 10**places, *_ROUNDING)
    off = np.abs(total - 1) > allowance
    refuse(off, f"the probabilities of {{}} sum to {total[off.argmax()]:g}; make them sum to 1")
    return pair, total


def reached(graph: Any, sources: Array) -> Array:
    """Which nodes of a sparse graph can be reached from those marked in `sources`."""
    hops = csgraph.dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)
    return np.asarray(np.isfinite(hops))


def check_size(name: str, states: int, actions: int) -> None:
    """Refuse a problem past the limit of every backend."""
    if states * actions > MAX_PAIRS or actions > 1 << 12:
        count = f"{states:,}" if states < 10**18 else "over 10^18"
        raise QloomError(
            f"{name} has {count} states × {actions:,} actions; use a problem with at most "
            f"{MAX_PAIRS:,} pairs and 4,096 actions"
        )

"""Q-learning beside two loops that a user might write."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, cast

import numba
import numpy as np

import qloom
from qloom.api.sources import Source
from qloom.bench import inputs
from qloom.bench.measurements import Row
from qloom.mdp.mdp import MDP
from qloom_model.arrays import Array


def measure(seed: int) -> Iterator[Row]:
    for states in 100, 1000:
        inputs.outcomes(path := Path("race.csv"), (states, 8, 4), seed)
        mdp, what = Source(path).table(), f"Q-learning, {states:,} states"
        rate = median(ours(mdp) for _ in range(3)) / 1e6
        yield Row(
            what, "M updates/s", rate, "a Numba loop", median(compiled(mdp) for _ in range(3)) / 1e6
        )
    yield Row(
        f"{what}, again", "M updates/s", rate, "a NumPy loop", peer(textbook, mdp, 50_000) / 1e6
    )


def compiled(mdp: MDP) -> float:
    return peer(hand_written(mdp.actions, int(mdp.outcome_counts.max())), mdp, 20_000_000)


def dense(mdp: MDP) -> tuple[Array, ...]:
    """Cumulative probability, next state, reward and termination, by state, action and outcome."""
    rank = np.arange(len(mdp.pair)) - np.searchsorted(mdp.pair, mdp.pair)
    tables: list[Array] = []
    for values in mdp.probability, mdp.next_state, mdp.reward, mdp.terminated:
        table: Array = np.zeros((mdp.states * mdp.actions, rank.max() + 1), values.dtype)
        table[mdp.pair, rank] = values
        tables.append(table.reshape(mdp.states, mdp.actions, -1))
    return tables[0].cumsum(axis=-1), *tables[1:]


def textbook(updates: int, starts: Array, gamma: float, *tables: Array) -> Array:
    """Q-learning in NumPy, with a constant α and ε."""
    cumulative, after, reward, ends = tables
    rng, state = np.random.default_rng(0), starts[0]
    q: Array = np.zeros(after.shape[:2])
    for _ in range(updates):
        action = rng.integers(q.shape[1]) if rng.random() < 0.625 else q[state].argmax()
        at = state, action, cumulative[state, action, :-1].searchsorted(rng.random())
        target = reward[at] + (0 if ends[at] else gamma * q[after[at]].max())
        q[state, action] += 0.01 * (target - q[state, action])
        state = rng.choice(starts) if ends[at] else after[at]
    return q


def hand_written(actions: int, outcomes: int) -> Callable[..., Array]:
    """The same in Numba, with an inline generator and the problem's sizes as constants."""

    @numba.njit
    def loop(updates: int, starts: Array, gamma: float, *tables: Array) -> Array:
        cumulative, after, reward, ends = tables
        q, state, word = np.zeros(after.shape[:2]), starts[0], np.uint64(88172645463325252)
        for _ in range(updates):
            word ^= word << np.uint64(13)
            word ^= word >> np.uint64(7)
            word ^= word << np.uint64(17)
            draw = np.int64(word >> np.uint64(1))
            action: Any = (draw >> 16 & 0xFFFF) * actions >> 16
            if draw & 0xFFFF >= 40_960:
                action = 0
                for other in range(1, actions):
                    if q[state, other] > q[state, action]:
                        action = other
            outcome = 0
            for k in range(outcomes - 1):
                outcome += (draw >> 32) / 2**31 >= cumulative[state, action, k]
            at = state, action, outcome
            target, then = reward[at], after[at]
            if ends[at]:
                then = starts[(draw & 0xFFFF) * len(starts) >> 16]
            else:
                best = q[then, 0]
                for other in range(1, actions):
                    best = max(best, q[then, other])
                target += gamma * best
            q[state, action] += 0.01 * (target - q[state, action])
            state = then
        return q

    return cast(Callable[..., Array], loop)


def peer(loop: Callable[..., Array], mdp: MDP, updates: int) -> float:
    """Updates a second, compiling apart."""
    problem = np.flatnonzero(mdp.reachable), mdp.gamma, *dense(mdp)
    loop(1, *problem)
    began = time.perf_counter()
    loop(updates, *problem)
    return updates / (time.perf_counter() - began)


def ours(mdp: MDP, **settings: Any) -> float:
    """Updates a second."""
    settings = {"seeds": 1, "updates": 20_000_000} | settings
    report = qloom.sweep(mdp, **settings)
    return float(report.updates / report.seconds)

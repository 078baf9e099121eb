"""Updates and clocks a second on each backend, beside two loops that a user might write."""

import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

import qloom
from qloom.mdp.mdp import MDP
from qloom.sources import Source
from qloom_model.state import RULES, Array

REPEATS = 3


def dense(mdp: MDP) -> tuple[Array, ...]:
    """Cumulative probability, next state, reward and termination, by state, action and outcome."""
    rank = np.arange(len(mdp.pair)) - np.searchsorted(mdp.pair, mdp.pair)
    tables = []
    for values in mdp.probability, mdp.next_state, mdp.reward, mdp.terminated:
        table = np.zeros((mdp.states * mdp.actions, rank.max() + 1), values.dtype)
        table[mdp.pair, rank] = values
        tables.append(table.reshape(mdp.states, mdp.actions, -1))
    return tables[0].cumsum(axis=-1), *tables[1:]


def textbook(updates: int, starts: Array, gamma: float, *tables: Array) -> Array:
    """Q-learning in NumPy, with a constant α and ε."""
    cumulative, after, reward, ends = tables
    rng, q, state = np.random.default_rng(0), np.zeros(after.shape[:2]), starts[0]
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
            action = (draw >> 16 & 0xFFFF) * actions >> 16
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

    return loop


def peer(loop: Callable[..., Array], mdp: MDP, updates: int) -> float:
    """Updates a second, compiling apart."""
    problem = np.flatnonzero(mdp.reachable), mdp.gamma, *dense(mdp)
    loop(1, *problem)
    began = time.perf_counter()
    loop(updates, *problem)
    return updates / (time.perf_counter() - began)


def ours(mdp: MDP, **settings: Any) -> float:
    """Updates a second."""
    report = qloom.sweep(mdp, **{"seeds": 1, "updates": 20_000_000} | settings)
    return float(report.updates / report.seconds)


def wide() -> MDP:
    """A random problem of 2,000 states × 32 actions."""
    rng = np.random.default_rng(0)
    state, action, _ = np.indices((2000, 32, 4)).reshape(3, -1)
    size = len(state)
    columns = rng.integers(2000, size=size), np.full(size, 0.25), rng.normal(size=size)
    outcomes = np.column_stack([state, action, *columns, rng.random(size) < 0.05])
    return MDP.from_outcomes("2000 × 32", 2000, 32, outcomes, np.ones(2000), 0.9)


def main() -> None:
    problems = [
        *(Source(name).table() for name in ("jamming", "gym:FrozenLake8x8-v1", "gym:Taxi-v4")),
        wide(),
    ]
    print(f"{'M updates/s':24}", *(f"{mdp.name:>21}" for mdp in problems))
    rows: dict[str, Callable[[MDP], float]] = {
        **{f"model, {rule}": partial(ours, rule=rule) for rule in RULES},
        "model, q, 16 actors": partial(ours, actors=16),
        "float, q": partial(ours, backend="float"),
        "model, q, 8 seeds": partial(ours, seeds=8, updates=5_000_000),
        "hand-written Numba": lambda mdp: peer(
            hand_written(mdp.actions, int(mdp.outcome_counts.max())), mdp, 20_000_000
        ),
        "textbook NumPy": lambda mdp: peer(textbook, mdp, 50_000),
    }
    for label, measure in rows.items():
        rates = (statistics.median(measure(mdp) for _ in range(REPEATS)) for mdp in problems)
        print(f"{label:24}", *(f"{rate / 1e6:21.2f}" for rate in rates), flush=True)

    for mdp in problems[0], problems[2]:
        kinds: dict[str, dict[str, Any]] = {
            "32 learners": {"seeds": 32, "updates": 100_000},
            "16 actors": {"seeds": 1, "updates": 4_000_000, "actors": 16},
            "one learner": {"seeds": 1, "updates": 100_000},
        }
        for kind, rule in itertools.product(kinds, RULES):
            report = qloom.sweep(mdp, backend="rtl", rule=rule, **kinds[kind])
            print(
                f"rtl, {mdp.name}, {rule}, {kind}: {report.updates / report.cycles:.3f} "
                f"updates a clock, {report.cycles / report.seconds / 1e6:.2f} M clocks/s"
            )


if __name__ == "__main__":
    main()

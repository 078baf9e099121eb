"""Updates and clocks a second on each backend, beside two loops that a user might write."""

import itertools
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import qloom
from qloom.api.sources import Source
from qloom.bench.measurements.q_learning import compiled, ours, peer, textbook
from qloom.mdp.mdp import MDP
from qloom_model.state import RULES

REPEATS = 3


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
        "hand-written Numba": compiled,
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

"""The schedulers that need no training."""

import numpy as np

from qloom.stacks.scheduling import exact, problem, searches
from qloom.stacks.scheduling.loop import Scheduler

ALL_ON = Scheduler(lambda posed, _: (np.ones(len(posed.sensor), bool), True), gated=False)


def solver(limit_m: float) -> Scheduler:
    return Scheduler(lambda posed, _: exact.solve(posed), limit_m)


def searcher(name: str, population: int, rounds: int, limit_m: float) -> Scheduler:
    return Scheduler(
        lambda posed, rng: (searches.search(name, posed, population, rounds, rng).best, True),
        limit_m,
    )


def constant(count: int) -> Scheduler:
    """So many of each target's nearest sensors."""
    return Scheduler(lambda posed, _: (problem.nearest(posed, count), True))

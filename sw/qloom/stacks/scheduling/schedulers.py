"""The schedulers that need no training."""

import numpy as np

from qloom.stacks.scheduling import exact, problem, searches
from qloom.stacks.scheduling.loop import Scheduler

ALL_ON = Scheduler(lambda instance, _: (np.ones(len(instance.sensor), bool), True), gated=False)


def solver(limit_m: float) -> Scheduler:
    return Scheduler(lambda instance, _: exact.solve(instance), limit_m)


def searcher(name: str, population: int, rounds: int, limit_m: float) -> Scheduler:
    return Scheduler(
        lambda instance, rng: (searches.search(name, instance, population, rounds, rng).best, True),
        limit_m,
    )


def constant(count: int) -> Scheduler:
    """So many of each target's nearest sensors."""
    return Scheduler(lambda instance, _: (problem.nearest(instance, count), True))

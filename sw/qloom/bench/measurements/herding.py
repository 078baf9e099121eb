"""The searches beside mealpy's, which is given qloom's compiled objective and the same 50 × 50."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import mealpy
import numpy as np

from qloom.bench.measurements import Row, seconds
from qloom.stacks.scheduling import Scenario, loop, problem, schedulers, searches
from qloom.stacks.scheduling.problem import Problem
from qloom.stacks.scheduling.world import World


def measure(seed: int) -> Iterator[Row]:
    world = World.of(Scenario(layout_seed=seed))
    problems = loop.run(world, schedulers.solver(0), [seed], keep=True).problems[::10]
    rng = np.random.default_rng(seed)
    for what, name, peer in [
        ("Elephant herding", "eho", partial(mealpy.EHO.OriginalEHO, 50, 50)),
        ("A bee colony", "iabc", partial(mealpy.ABC.OriginalABC, 50, 25)),
    ]:
        ours, theirs = (
            1000 * np.mean([seconds(partial(solve, instance), 1) for instance in problems])
            for solve in (
                partial(searches.search, name, population=50, rounds=50, rng=rng),
                partial(_solve, peer),
            )
        )
        yield Row(what, "ms", ours, "mealpy", theirs)


def _solve(peer: Any, instance: Problem) -> None:
    scratch = np.empty(len(instance.sensor), bool), np.empty(instance.sensors, np.int64)
    bounds = mealpy.FloatVar(np.zeros(len(scratch[0])), np.ones(len(scratch[0])))
    task = {"bounds": bounds, "minmax": "max", "log_to": None}
    peer().solve(task | {"obj_func": lambda keys: problem.decode(instance, keys, *scratch)}, seed=0)

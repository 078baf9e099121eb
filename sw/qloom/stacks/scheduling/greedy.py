"""A good plan for a problem too crowded to solve exactly."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from qloom.compiled import routine
from qloom.stacks.scheduling.problem import Problem, accuracy, totals, utility
from qloom_model.state import Array


def plan(problem: Problem) -> Array:
    """Serve as many targets as can be, each from nearby. Then let them add sensors in turn."""
    targets, sizes = len(problem.prior), np.diff(problem.first)
    owner, seats = np.repeat(np.arange(targets), sizes), min(problem.capacity, targets)
    # The others cannot fill more of a target's sensors than this.
    pairs = np.flatnonzero(np.arange(len(owner)) - problem.first[owner] <= targets // seats)
    sensors, column = np.unique(problem.sensor[pairs], return_inverse=True)
    near = sparse.csr_array((1 + problem.range_km[pairs], (owner[pairs], column)))
    nobody = sparse.eye_array(targets) * (targets + 1) * near.max()
    rows, taken = csgraph.min_weight_full_bipartite_matching(
        sparse.hstack([*[near] * seats, nobody])
    )
    served, chosen = taken < seats * len(sensors), np.full(targets, -1)
    chosen[rows[served]] = sensors[taken[served] % len(sensors)]
    found = np.asarray(problem.sensor == chosen[owner])
    _grow(problem, found, np.bincount(problem.sensor[found], minlength=problem.sensors))
    return found


@routine
def _grow(problem: Problem, plan: Array, load: Array) -> None:
    position, adds, growing = problem.limit_km2 > 0, problem.information, True
    while growing:
        worth, energy, _ = totals(problem, plan)
        price, growing = 1.0 if position else worth / energy, False
        for target, prior in enumerate(problem.prior):
            xx = xy = yy = 0.0
            pairs = range(problem.first[target], problem.first[target + 1])
            for pair in pairs:
                if plan[pair]:
                    xx, xy, yy = xx + adds[pair, 0], xy + adds[pair, 1], yy + adds[pair, 2]
            best, most = -1, utility(problem, accuracy(prior, position, xx, xy, yy)[0])
            for pair in pairs:
                if not plan[pair] and load[problem.sensor[pair]] < problem.capacity:
                    more = accuracy(
                        prior, position, xx + adds[pair, 0], xy + adds[pair, 1], yy + adds[pair, 2]
                    )
                    value = utility(problem, more[0]) - price * problem.cost[pair]
                    best, most = (pair, value) if value > most else (best, most)
            if best >= 0:
                plan[best] = growing = True
                load[problem.sensor[best]] += 1

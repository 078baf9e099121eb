"""The best plan, by branch and bound.

Dinkelbach's iteration turns the ratio into Σ utility − price · energy, which each target maximises
alone. Where that over-books a sensor, the search branches on who must give it up.
"""

from typing import Any, NamedTuple

import numpy as np

from qloom.stacks.scheduling import greedy
from qloom.stacks.scheduling.problem import (
    THRESHOLD,
    Problem,
    accuracy,
    decode,
    nearest,
    score,
    summed,
    totals,
    utility,
    utility_of,
)
from qloom.support.compiled import kernel, loop, routine
from qloom_model.arrays import Array

BUDGET = 3_000_000  # pairs looked at. Past it, the best of some plans is given as unproved.
_TOLERANCE = 1e-9  # relative: a plan must be better by this to count


class _Workspace(NamedTuple):
    """The search's working memory."""

    plan: Array  # (pairs,) bool
    allowed: Array  # (pairs,) bool: those that no branch has banned
    values: Array  # (targets,): of each one's part of the plan
    path: Array  # (pairs + 1,): a target's subset so far
    sums: Array  # (pairs + 1, 4): xx, xy, yy and cost along it
    load: Array  # (sensors,)
    work: Array  # (1,)


def solve(problem: Problem) -> tuple[Array, bool]:
    """The plan, and whether it is proved best."""
    plan, proved = _solve(*problem)
    if not proved:
        others = (
            greedy.plan(problem),
            *(nearest(problem, count) for count in (2, 4, problem.sensors)),
        )
        plan = max([plan, *others], key=lambda one: score(problem, one))
    return plan, proved


@routine
def _solve(*parts: Any) -> tuple[Array, bool]:
    problem = Problem(*parts)  # Numba takes the parts faster than the whole
    pairs = len(problem.sensor)
    ws = _Workspace(
        np.zeros(pairs, np.bool_),
        np.ones(pairs, np.bool_),
        np.zeros(len(problem.prior)),
        np.zeros(pairs + 1, np.int64),
        np.zeros((pairs + 1, 4)),
        np.zeros(problem.sensors, np.int64),
        np.zeros(1, np.int64),
    )
    best, bans = np.zeros(pairs, np.bool_), np.zeros((pairs + 1, 2), np.int64)
    decode(problem, THRESHOLD / (1 + problem.range_km), best, ws.load)  # the nearest one each
    price = 0.0
    while True:
        benefit, energy, _ = totals(problem, best)
        last, price = price, 1.0 if problem.limit_km2 else benefit / energy
        if abs(price - last) <= _TOLERANCE * price:
            return best, ws.work[0] <= BUDGET
        _branch(problem, price, ws, bans, best)


@loop
def _branch(problem: Problem, price: float, ws: _Workspace, bans: Array, best: Array) -> None:
    """Make `best` the best plan at this price that over-books nothing. It starts feasible."""
    targets, penalty = len(problem.prior), 1.0  # for an unserved target; it outweighs all else
    for target in range(targets):
        xx, xy, yy, cost = summed(problem, target, ws.allowed, 0)
        penalty += abs(utility(problem, target, xx, xy, yy)) + price * cost
        penalty += abs(utility(problem, target, 0.0, 0.0, 0.0))
    benefit, energy, unserved = totals(problem, best)
    incumbent = benefit - price * energy - penalty * unserved
    for target in range(targets):
        if ws.work[0] <= BUDGET:
            _best_subset(problem, target, price, penalty, ws)
    depth = 0  # bans[depth] is a pair that is banned now, and how many before it have been
    while ws.work[0] <= BUDGET:
        total, overloaded = 0.0, -1
        for target in range(targets):
            total += ws.values[target]
        if total > incumbent + _TOLERANCE * price:
            overloaded = _overloaded(problem, ws)
            if overloaded < 0:
                incumbent = total
                for pair in range(len(best)):
                    best[pair] = ws.plan[pair]
        if overloaded >= 0:
            bans[depth, 0], bans[depth, 1], depth = overloaded, 0, depth + 1
        while depth and ws.work[0] <= BUDGET:
            pair, tried = bans[depth - 1, 0], bans[depth - 1, 1]
            if tried:
                _ban(problem, pair, False, price, penalty, ws)
            if tried <= problem.capacity:
                # Of any capacity + 1 users of the sensor, one must give it up.
                pair -= tried > 0
                while not (
                    ws.plan[pair] and problem.sensor[pair] == problem.sensor[bans[depth - 1, 0]]
                ):
                    pair -= 1
                bans[depth - 1, 0], bans[depth - 1, 1] = pair, tried + 1
                _ban(problem, pair, True, price, penalty, ws)
                break
            depth -= 1
        if not depth:
            return


@kernel
def _overloaded(problem: Problem, ws: _Workspace) -> int:
    """The first pair of the plan that over-books its sensor, or −1."""
    ws.work[0] += len(ws.plan)
    for sensor in problem.sensor:
        ws.load[sensor] = 0
    for pair, sensor in enumerate(problem.sensor):
        ws.load[sensor] += ws.plan[pair]
        if ws.load[sensor] > problem.capacity:
            return pair
    return -1


@kernel
def _ban(
    problem: Problem, pair: int, banned: bool, price: float, penalty: float, ws: _Workspace
) -> None:
    ws.allowed[pair], target = not banned, 0
    while problem.first[target + 1] <= pair:
        target += 1
    _best_subset(problem, target, price, penalty, ws)


@loop
def _best_subset(
    problem: Problem, target: int, price: float, penalty: float, ws: _Workspace
) -> None:
    """Put a target's best subset in the plan. Subsets grow from the nearest sensor outwards."""
    begin, end, path, sums = (problem.first[target], problem.first[target + 1], ws.path, ws.sums)
    best, depth, pair, work = utility(problem, target, 0.0, 0.0, 0.0) - penalty, 0, begin, 0
    for one in range(begin, end):
        ws.plan[one] = False
    while depth or pair < end:
        if pair == end:
            depth -= 1
            pair = path[depth] + 1
            continue
        if ws.allowed[pair]:
            for part in range(3):
                sums[depth + 1, part] = sums[depth, part] + problem.information[pair, part]
            sums[depth + 1, 3], path[depth] = sums[depth, 3] + problem.cost[pair], pair
            value, upper = _value_and_bound(problem, target, price, ws, sums[depth + 1], pair + 1)
            work += end - pair
            if value > best + _TOLERANCE * price:
                best = value
                for one in range(begin, end):
                    ws.plan[one] = False
                for one in range(depth + 1):
                    ws.plan[path[one]] = True
            depth += upper > best + _TOLERANCE * price
            if work > BUDGET // 10:
                work = BUDGET + 1
                break
        pair += 1
    ws.values[target] = best
    ws.work[0] += work


@kernel
def _value_and_bound(
    problem: Problem, target: int, price: float, ws: _Workspace, held: Array, later: int
) -> tuple[float, float]:
    """A subset's value, and the most that it can reach by adding pairs from `later` on."""
    limit, end = problem.limit_km2, problem.first[target + 1]
    now, by_xx, by_xy, by_yy = accuracy(problem.prior[target], limit > 0, held[0], held[1], held[2])
    value = utility_of(problem, now) - price * held[3]
    profit, max_gain, max_ratio, min_cost = 0.0, 0.0, 0.0, np.inf
    for pair in range(later, end):
        if ws.allowed[pair]:
            adds, cost = problem.information[pair], problem.cost[pair]
            gain = by_xx * adds[0] + by_xy * adds[1] + by_yy * adds[2]
            profit += max(0.0, gain - price * cost)
            max_gain, max_ratio = max(max_gain, gain), max(max_ratio, gain / cost)
            min_cost = min(min_cost, cost)
    if not (max_gain and (now * limit < 1 if limit else profit)):
        return value, value
    xx, xy, yy, _ = summed(problem, target, ws.allowed, later)
    max_utility = utility(problem, target, held[0] + xx, held[1] + xy, held[2] + yy)
    if not limit:
        return value, min(value + profit, max_utility - price * (held[3] + min_cost))
    if max_utility == 0:  # the limit can be met, but not for less than this
        shortfall = (1 / limit - now) * (1 - 1e-6)
        min_cost = max(min_cost * np.ceil(shortfall / max_gain), shortfall / max_ratio)
    return value, max_utility - price * (held[3] + min_cost)

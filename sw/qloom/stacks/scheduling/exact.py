"""The best plan, by branch and bound.

Dinkelbach's iteration turns the ratio into Σ utility − price · energy, which each target maximises
alone. Where that over-books a sensor, the search branches on who must give it up.
"""

from typing import Any, NamedTuple

import numpy as np

from qloom.compiled import kernel, loop, routine
from qloom.stacks.scheduling import greedy
from qloom.stacks.scheduling.problem import (
    CUT,
    Problem,
    accuracy,
    decode,
    nearest,
    score,
    totals,
    utility,
)
from qloom_model.state import Array

BUDGET = 3_000_000  # pairs looked at. Past it, the best of some plans is given as unproved.
_SLACK = 1e-9  # relative: a plan must be better by this to count


class _Room(NamedTuple):
    """The search's working memory."""

    plan: Array  # (pairs,) bool
    banned: Array  # (pairs,) bool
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
    room = _Room(
        np.zeros(pairs, np.bool_),
        np.zeros(pairs, np.bool_),
        np.zeros(len(problem.prior)),
        np.zeros(pairs + 1, np.int64),
        np.zeros((pairs + 1, 4)),
        np.zeros(problem.sensors, np.int64),
        np.zeros(1, np.int64),
    )
    best, bans = np.zeros(pairs, np.bool_), np.zeros((pairs + 1, 2), np.int64)
    decode(problem, CUT / (1 + problem.range_km), best, room.load)  # the nearest one each
    price = 0.0
    while True:
        worth, energy, _ = totals(problem, best)
        last, price = price, 1.0 if problem.limit_km2 else worth / energy
        if abs(price - last) <= _SLACK * price:
            return best, room.work[0] <= BUDGET
        _book(problem, price, room, bans, best)


@loop
def _book(problem: Problem, price: float, room: _Room, bans: Array, best: Array) -> None:
    """Make `best` the best plan at this price that over-books nothing. It starts lawful."""
    targets, fine = len(problem.prior), 1.0  # the fine for an unserved target outweighs all else
    for target in range(targets):
        xx, xy, yy, cost = _rest(problem, room, problem.first[target], problem.first[target + 1])
        fine += abs(_utility(problem, target, xx, xy, yy)) + price * cost
        fine += abs(_utility(problem, target, 0.0, 0.0, 0.0))
    worth, energy, unserved = totals(problem, best)
    record = worth - price * energy - fine * unserved
    for target in range(targets):
        if room.work[0] <= BUDGET:
            _choose(problem, target, price, fine, room)
    depth = 0  # bans[depth] is a pair that is banned now, and how many of its rivals have been
    while room.work[0] <= BUDGET:
        total, crowded = 0.0, -1
        for target in range(targets):
            total += room.values[target]
        if total > record + _SLACK * price:
            crowded = _crowded(problem, room)
            if crowded < 0:
                record = total
                for pair in range(len(best)):
                    best[pair] = room.plan[pair]
        if crowded >= 0:
            bans[depth, 0], bans[depth, 1], depth = crowded, 0, depth + 1
        while depth and room.work[0] <= BUDGET:
            pair, tried = bans[depth - 1, 0], bans[depth - 1, 1]
            if tried:
                _ban(problem, pair, False, price, fine, room)
            if tried <= problem.capacity:
                # Of any capacity + 1 users of the sensor, one must give it up.
                pair -= tried > 0
                while not (
                    room.plan[pair] and problem.sensor[pair] == problem.sensor[bans[depth - 1, 0]]
                ):
                    pair -= 1
                bans[depth - 1, 0], bans[depth - 1, 1] = pair, tried + 1
                _ban(problem, pair, True, price, fine, room)
                break
            depth -= 1
        if not depth:
            return


@kernel
def _crowded(problem: Problem, room: _Room) -> int:
    """The first pair of the plan that over-books its sensor, or −1."""
    room.work[0] += len(room.plan)
    for sensor in problem.sensor:
        room.load[sensor] = 0
    for pair, sensor in enumerate(problem.sensor):
        room.load[sensor] += room.plan[pair]
        if room.load[sensor] > problem.capacity:
            return pair
    return -1


@kernel
def _ban(problem: Problem, pair: int, banned: bool, price: float, fine: float, room: _Room) -> None:
    room.banned[pair], target = banned, 0
    while problem.first[target + 1] <= pair:
        target += 1
    _choose(problem, target, price, fine, room)


@loop
def _choose(problem: Problem, target: int, price: float, fine: float, room: _Room) -> None:
    """Put a target's best subset in the plan. Subsets grow from the nearest sensor outwards."""
    begin, end, path, sums = problem.first[target], problem.first[target + 1], room.path, room.sums
    best, depth, pair, work = _utility(problem, target, 0.0, 0.0, 0.0) - fine, 0, begin, 0
    for one in range(begin, end):
        room.plan[one] = False
    while depth or pair < end:
        if pair == end:
            depth -= 1
            pair = path[depth] + 1
            continue
        if not room.banned[pair]:
            for part in range(3):
                sums[depth + 1, part] = sums[depth, part] + problem.information[pair, part]
            sums[depth + 1, 3], path[depth] = sums[depth, 3] + problem.cost[pair], pair
            value, ceiling = _prospect(problem, target, price, room, sums[depth + 1], pair + 1)
            work += end - pair
            if value > best + _SLACK * price:
                best = value
                for one in range(begin, end):
                    room.plan[one] = False
                for one in range(depth + 1):
                    room.plan[path[one]] = True
            depth += ceiling > best + _SLACK * price
            if work > BUDGET // 10:
                work = BUDGET + 1
                break
        pair += 1
    room.values[target] = best
    room.work[0] += work


@kernel
def _prospect(
    problem: Problem, target: int, price: float, room: _Room, held: Array, later: int
) -> tuple[float, float]:
    """A subset's value, and the most that it can reach by adding pairs from `later` on."""
    limit, end = problem.limit_km2, problem.first[target + 1]
    now, by_xx, by_xy, by_yy = accuracy(problem.prior[target], limit > 0, held[0], held[1], held[2])
    value = utility(problem, now) - price * held[3]
    profit, most, thrift, cheapest = 0.0, 0.0, 0.0, np.inf
    for pair in range(later, end):
        if not room.banned[pair]:
            adds, cost = problem.information[pair], problem.cost[pair]
            gain = by_xx * adds[0] + by_xy * adds[1] + by_yy * adds[2]
            profit += max(0.0, gain - price * cost)
            most, thrift, cheapest = max(most, gain), max(thrift, gain / cost), min(cheapest, cost)
    if not (most and (now * limit < 1 if limit else profit)):
        return value, value
    xx, xy, yy, _ = _rest(problem, room, later, end)
    utmost = _utility(problem, target, held[0] + xx, held[1] + xy, held[2] + yy)
    if not limit:
        return value, min(value + profit, utmost - price * (held[3] + cheapest))
    if utmost == 0:  # the limit can be met, but not for less than this
        short = (1 / limit - now) * (1 - 1e-6)
        cheapest = max(cheapest * np.ceil(short / most), short / thrift)
    return value, utmost - price * (held[3] + cheapest)


@kernel
def _rest(problem: Problem, room: _Room, begin: int, end: int) -> tuple[float, float, float, float]:
    """The information and the cost of all these pairs that are not banned."""
    xx = xy = yy = cost = 0.0
    for pair in range(begin, end):
        if not room.banned[pair]:
            adds = problem.information[pair]
            xx, xy, yy, cost = xx + adds[0], xy + adds[1], yy + adds[2], cost + problem.cost[pair]
    return xx, xy, yy, cost


@kernel
def _utility(problem: Problem, target: int, xx: float, xy: float, yy: float) -> float:
    return utility(problem, accuracy(problem.prior[target], problem.limit_km2 > 0, xx, xy, yy)[0])

"""Changing moves that would break a constraint: the paper's annealing, and then geometry.

Each UAV in turn must end within its reach, and outside a disc around each predicted target and each
other UAV: where it goes if it has chosen, and else where it is, so that it can always stay.
Discs are rows of (x, y, radius) from where it is.
"""

import math

import numpy as np

from qloom.compiled import kernel, loop, routine
from qloom.stacks.uav import crlb
from qloom.stacks.uav.crlb import Rules
from qloom.stacks.uav.sky import Sky, shortened
from qloom_model.state import Array

ROUNDS, _HOTTEST, _COLDEST = 20, 100.0, 20.0
_CLEAR = 1e-9  # km, kept from every edge against rounding
_ESCAPES = 64  # directions tried by a UAV that has no safe move


def repair(
    sky: Sky, moves: Array, active: Array, rounds: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The safe moves, and for each episode how many were changed and how many had no safe one.

    With no rounds of annealing, a move goes to the nearest safe place.
    """
    return _repair(
        sky.rules, sky.places, sky.active, moves, active, sky.predicted, sky.jams, rounds, rng
    )


@routine
def _repair(
    rules: Rules,
    places: Array,
    was_active: Array,
    wishes: Array,
    active: Array,
    targets: Array,
    jams: Array,
    rounds: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    (count, uavs), most = active.shape, targets.shape[1]
    moves = np.empty(places.shape)
    changed = np.zeros(count, np.int64)
    cornered = np.zeros(count, np.int64)
    room = np.empty((uavs + most + 1, 3))
    parts = np.empty((uavs, most, 3))
    others = np.empty((most, 3))
    for n in range(count):
        filled = False
        for uav in range(uavs):
            x, y = shortened(wishes[n, uav, 0], wishes[n, uav, 1], rules.move_km)
            discs = room[: _discs(rules, places[n], moves[n], uav, targets[n], room)]
            if _clearance(discs, x, y) < 0:
                changed[n] += 1
                if rounds and not filled:  # the others as they last were
                    crlb.fill(rules, places[n], was_active[n], targets[n], jams[n], parts)
                    filled = True
                if rounds:
                    crlb.mean_without(rules, parts, uav, others)
                    view = places[n, uav], active[n, uav], targets[n], jams[n], others
                    x, y = _annealed(rules, view, discs, x, y, rounds, rng)
                x, y = _projected(discs, x, y)
                cornered[n] += _clearance(discs, x, y) < 0
            moves[n, uav, 0], moves[n, uav, 1] = x, y
    return moves, changed, cornered


@kernel
def _discs(rules: Rules, places: Array, moves: Array, uav: int, targets: Array, room: Array) -> int:
    """Fill in its reach and then the discs that touch it, and give their number."""
    room[0, 0], room[0, 1], room[0, 2], count = 0.0, 0.0, rules.move_km, 1
    for one in range(len(places) + len(targets)):
        if one == uav:
            continue
        if one < len(places):
            x, y, radius = places[one, 0], places[one, 1], rules.apart_km
            x, y = (x + moves[one, 0], y + moves[one, 1]) if one < uav else (x, y)
        else:
            x, y = targets[one - len(places), 0], targets[one - len(places), 1]
            radius = rules.safe_km
        x, y, radius = x - places[uav, 0], y - places[uav, 1], radius + _CLEAR
        room[count, 0], room[count, 1], room[count, 2] = x, y, radius
        count += x * x + y * y < (radius + rules.move_km) ** 2
    return count


@kernel
def _clearance(discs: Array, x: float, y: float) -> float:
    """From the nearest disc to be kept out of. It is negative inside one."""
    least = math.inf
    for one in range(1, len(discs)):
        least = min(
            least, math.sqrt((x - discs[one, 0]) ** 2 + (y - discs[one, 1]) ** 2) - discs[one, 2]
        )
    return least


@routine
def _annealed(
    rules: Rules,
    view: tuple[Array, bool, Array, Array, Array],
    discs: Array,
    x: float,
    y: float,
    rounds: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The best move that it meets, by the shared reward that it predicts."""
    value = _value(rules, view, discs, x, y)
    best, record, heat = (x, y), value, _HOTTEST
    cooling, stride = (_COLDEST / _HOTTEST) ** (1 / rounds), rules.move_km / 2
    for _ in range(rounds):
        u, v = shortened(rng.normal(x, stride), rng.normal(y, stride), rules.move_km)
        tried = _value(rules, view, discs, u, v)
        if tried > value - heat * rng.standard_exponential():
            x, y, value = u, v, tried
        if tried > record:
            best, record = (u, v), tried
        heat *= cooling
    return best


@kernel
def _value(
    rules: Rules, view: tuple[Array, bool, Array, Array, Array], discs: Array, x: float, y: float
) -> float:
    place, active, targets, jams, others = view
    if _clearance(discs, x, y) < 0:
        return -100 * _HOTTEST
    total = 0.0
    for one in range(len(targets)):
        dx, dy = targets[one, 0] - place[0] - x, targets[one, 1] - place[1] - y
        xx, xy, yy = crlb.information(rules, dx, dy, active, jams[one])
        total += crlb.trace(rules, others[one, 0] + xx, others[one, 1] + xy, others[one, 2] + yy)
    return crlb.reward(total / len(targets))


@loop
def _projected(discs: Array, x: float, y: float) -> tuple[float, float]:
    """The nearest safe move, or else the one with the most clearance.

    It lies on one disc's edge, straight out from the centre, or where two edges cross.
    """
    if _clearance(discs, x, y) >= 0:
        return x, y
    best = x, y, math.inf
    for one in range(1, len(discs)):
        cx, cy, radius = discs[one, 0], discs[one, 1], discs[one, 2] + _CLEAR
        angle = math.atan2(y - cy, x - cx)
        best = _nearer(
            discs, x, y, cx + radius * math.cos(angle), cy + radius * math.sin(angle), best
        )
        for other in range(one):
            dx, dy = discs[other, 0] - cx, discs[other, 1] - cy
            span, theirs = dx * dx + dy * dy, discs[other, 2] + (_CLEAR if other else -_CLEAR)
            along = (span + radius**2 - theirs**2) / (2 * span)
            aside = np.sqrt(radius**2 / span - along**2)  # NaN if they do not cross
            for side in aside, -aside:
                best = _nearer(
                    discs, x, y, cx + along * dx - side * dy, cy + along * dy + side * dx, best
                )
    if best[2] == math.inf:
        for way in range(_ESCAPES):
            angle = 2 * math.pi * way / _ESCAPES
            u, v = discs[0, 2] * math.cos(angle), discs[0, 2] * math.sin(angle)
            if _clearance(discs, u, v) > _clearance(discs, best[0], best[1]):
                best = u, v, math.inf
    return best[0], best[1]


@kernel
def _nearer(
    discs: Array, x: float, y: float, u: float, v: float, best: tuple[float, float, float]
) -> tuple[float, float, float]:
    """(u, v) and its squared distance from (x, y), if it is safe and nearer than the best."""
    apart = (u - x) ** 2 + (v - y) ** 2
    safe = u * u + v * v <= discs[0, 2] ** 2 and _clearance(discs, u, v) >= 0
    return (u, v, apart) if safe and apart < best[2] else best

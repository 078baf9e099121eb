"""Shares of the power: projecting a request onto the limits, and the exact myopic optimum.

A target's bound falls with its power p as Φ(p) = Φ₀ − p·tr(G (I + pA)⁻¹), where A = H P Hᵀ in units
of the noise at full power. A is 3×3, so Φ is a ratio of cubics: seven numbers, called its curve.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from qloom.stacks.jbspa.settings import Scenario
from qloom.support.compiled import kernel, loop, routine
from qloom.tracking.kalman import dot
from qloom.tracking.measurement import jacobian_row, line_of_sight
from qloom_model.arrays import Array


class Limits(NamedTuple):
    min_beams: int
    max_beams: int
    low: float  # share of one beam
    high: float

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        return cls(*scenario.beam_counts, scenario.min_power, scenario.max_power)


@routine
def project(requests: Array, min_beams: int, max_beams: int, low: float, high: float) -> Array:
    """(episodes, targets) shares. The largest positive requests get beams, in proportion as far
    as the limits allow. Feasible shares stay as they are.
    """
    powers, order = np.zeros(requests.shape), np.empty(requests.shape[1], np.int64)
    for episode, request in enumerate(requests):
        _argsort_descending(request, order)
        count, power = min_beams, powers[episode]
        while count < max_beams and request[order[count]] > 0:
            count += 1
        for target in order[:count]:
            share = request[target] / request[order[0]]
            power[target] = share if request[target] > 0 and share > 1e-9 else 1e-9
        _rescale(power, order[:count], low, high)
    return powers


@kernel
def _argsort_descending(values: Array, order: Array) -> None:
    """From the largest. Equals keep their order."""
    for target in range(len(values)):
        place = target
        while place and values[order[place - 1]] < values[target]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = target


@kernel
def _rescale(power: Array, lit: Array, low: float, high: float) -> None:
    """Scale falling shares to a sum of 1, with the first ones at `high` and the last at `low`."""
    for first in range(len(lit)):
        for last in range(len(lit), first, -1):
            free = 0.0
            for target in lit[first:last]:
                free += power[target]
            scale = (1 - first * high - (len(lit) - last) * low) / free
            if scale * power[lit[last - 1]] >= low:
                break
        if scale * power[lit[first]] <= high:
            break
    for target in lit:
        power[target] = max(low, min(high, scale * power[target]))


@routine
def curves(means: Array, covariances: Array, precisions: Array, full_state: bool) -> Array:
    """(tracks, 7), for precisions at full power. Φ is of the position, or the full state."""
    found, b, a, g = np.empty((len(means), 7)), np.empty((3, 4)), np.empty((3, 3)), np.empty((3, 3))
    stride = 1 if full_state else 2
    for n, state in enumerate(means):
        los, p, curve = line_of_sight(state, 0.0, 0.0), covariances[n], found[n]
        for i in range(3):
            slope, root = jacobian_row(state, los, i), math.sqrt(precisions[n, i])
            for row in range(4):
                b[i, row] = root * dot(p[row], slope)
            for j in range(i + 1):
                a[i, j] = a[j, i] = root * dot(b[j], slope)
                total = 0.0
                for row in range(0, 4, stride):
                    total += b[i, row] * b[j, row]
                g[i, j] = g[j, i] = total
        curve[:] = 0
        for row in range(0, 4, stride):
            curve[0] += p[row, row]
        for i in range(3):  # tr(G adj(I + pA)) and det(I + pA), by powers of p
            j, k = (i + 1) % 3, (i + 2) % 3
            minor = a[j, j] * a[k, k] - a[j, k] ** 2
            cofactor = a[i, k] * a[j, k] - a[i, j] * a[k, k]
            curve[1] += g[i, i]
            curve[2] += g[i, i] * (a[j, j] + a[k, k]) - 2 * g[i, j] * a[i, j]
            curve[3] += g[i, i] * minor + 2 * g[i, j] * cofactor
            curve[4] += a[i, i]
            curve[5] += minor
            curve[6] += (a[i, i] * minor + 2 * a[i, j] * cofactor) / 3
    return found


@kernel
def bound(curve: Array, p: float) -> tuple[float, float]:
    """Φ(p), and its slope."""
    gain = p * (curve[1] + p * (curve[2] + p * curve[3]))
    inverse = 1 / (1 + p * (curve[4] + p * (curve[5] + p * curve[6])))
    d_gain = curve[1] + p * (2 * curve[2] + 3 * p * curve[3])
    d_det = curve[4] + p * (2 * curve[5] + 3 * p * curve[6])
    return curve[0] - gain * inverse, (gain * d_det * inverse - d_gain) * inverse


@routine
def myopic(all_curves: Array, min_beams: int, max_beams: int, low: float, high: float) -> Array:
    """(episodes, targets) shares that minimise the worst Φ, and then the worst among those lit.

    The lit targets are the worst n. The best n is the largest at which the last of them needs it.
    """
    powers, order = np.zeros(all_curves.shape[:2]), np.empty(all_curves.shape[1], np.int64)
    for episode, phi in enumerate(all_curves):
        _argsort_descending(phi[:, 0], order)
        for count in range(max_beams, min_beams - 1, -1):
            powers[episode] = 0
            worst = _water_fill(phi, order[:count], low, high, powers[episode])
            if worst < phi[order[count - 1], 0]:
                break
    return powers


@loop
def _water_fill(phi: Array, lit: Array, low: float, high: float, power: Array) -> float:
    """Share all the power so that the bounds are level where the limits allow. Gives the worst."""
    below, above = math.inf, 0.0
    for target in lit:
        below = min(below, bound(phi[target], high)[0])
        above = max(above, bound(phi[target], low)[0])
    level = (below + above) / 2
    for _ in range(100):  # Newton's method on the sum, within a shrinking bracket
        excess, slope = -1.0, 0.0
        for target in lit:
            power[target], rate = _inverse_bound(phi[target], level, low, high)
            excess, slope = excess + power[target], slope + rate
        if abs(excess) < 1e-11:
            break
        below, above = (level, above) if excess > 0 else (below, level)
        level -= excess / slope
        level = level if below < level < above else (below + above) / 2
    worst = 0.0
    for target in lit:
        worst = max(worst, bound(phi[target], power[target])[0])
    return worst


@kernel
def _inverse_bound(curve: Array, level: float, low: float, high: float) -> tuple[float, float]:
    """The power that brings Φ to a level, and its slope by that level. Φ is convex."""
    p = low
    value, slope = bound(curve, p)
    if value <= level or slope >= 0:
        return low, 0.0
    for _ in range(60):
        step = (level - value) / slope
        p += step
        if p >= high:
            return high, 0.0
        if step < 1e-8 * p:
            break
        value, slope = bound(curve, p)
    return p, 1 / slope

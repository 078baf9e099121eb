"""The Cramér–Rao bound on the targets' positions, and the reward that follows from it."""

import math
from typing import NamedTuple, Self

from qloom.compiled import kernel
from qloom.stacks.uav.settings import Scenario
from qloom.tracking.measurement import position_information
from qloom_model.state import Array

_NEAREST_KM = 1e-3  # inside this, a look gets no better


class Rules(NamedTuple):
    """The scenario's numbers, as compiled code takes them."""

    move_km: float
    apart_km: float
    standoff_km: float
    safe_km: float
    range_factor: float
    bearing_factor: float
    passive_factor: float
    prior_km: float
    own_weight: float
    penalty: float

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        return cls(*(getattr(scenario, name) for name in cls._fields))


@kernel
def information(
    rules: Rules, dx: float, dy: float, active: bool, jams: bool
) -> tuple[float, float, float]:
    """xx, xy and yy, from one radar. An active one sees those that do not jam, and a passive one
    those that do.
    """
    distance = max(math.sqrt(dx * dx + dy * dy), _NEAREST_KM)
    inverse = 1 / distance
    seen = distance, inverse, dx * inverse, dy * inverse
    fading = inverse * inverse * (active != jams)
    if jams:
        return position_information(seen, 0.0, rules.passive_factor * fading)
    return position_information(
        seen, rules.range_factor * fading**2, rules.bearing_factor * fading**2
    )


@kernel
def trace(rules: Rules, xx: float, xy: float, yy: float) -> float:
    """Of the bound under this information and the weak prior, which keeps it finite."""
    prior, total = 1 / rules.prior_km**2, max(xx + yy, 0.0)
    determinant = xx * yy - xy * xy
    determinant *= determinant > 1e-14 * xx * yy  # any less is only rounding
    return (total + 2 * prior) / (determinant + prior * (total + prior))


@kernel
def mean_without(rules: Rules, parts: Array, left_out: int, sums: Array) -> float:
    """The targets' mean trace without one UAV. `parts` is (uavs, targets, 3), and `sums` gets the
    others' total. It is added afresh, since taking a large part away would leave only its rounding.
    """
    total = 0.0
    for target in range(parts.shape[1]):
        xx = xy = yy = 0.0
        for uav in range(len(parts)):
            if uav != left_out:
                xx += parts[uav, target, 0]
                xy += parts[uav, target, 1]
                yy += parts[uav, target, 2]
        sums[target, 0], sums[target, 1], sums[target, 2] = xx, xy, yy
        total += trace(rules, xx, xy, yy)
    return float(total / parts.shape[1])


@kernel
def fill(
    rules: Rules, places: Array, active: Array, targets: Array, jams: Array, parts: Array
) -> None:
    """Each UAV's information on each target."""
    for uav in range(len(places)):
        for target in range(len(targets)):
            dx, dy = targets[target, 0] - places[uav, 0], targets[target, 1] - places[uav, 1]
            part = parts[uav, target]
            part[0], part[1], part[2] = information(rules, dx, dy, active[uav], jams[target])


@kernel
def reward(bound: float) -> float:
    """The shared one."""
    return 2 - 3 / math.log(10) * math.log(bound)

"""The Cramér–Rao bound on the targets' positions, and the reward that follows from it."""

import math
from typing import NamedTuple, Self

from qloom.stacks.uav.settings import Scenario
from qloom.support.compiled import kernel
from qloom.tracking.measurement import position_information
from qloom_model.arrays import Array

_NEAREST_KM = 1e-3  # inside this, a look gets no better


class Params(NamedTuple):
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
    params: Params, dx: float, dy: float, active: bool, jams: bool
) -> tuple[float, float, float]:
    """xx, xy and yy, from one radar. An active one sees those that do not jam, and a passive one
    those that do.
    """
    distance = max(math.sqrt(dx * dx + dy * dy), _NEAREST_KM)
    inverse = 1 / distance
    los = distance, inverse, dx * inverse, dy * inverse
    fading = inverse * inverse * (active != jams)
    if jams:
        return position_information(los, 0.0, params.passive_factor * fading)
    return position_information(
        los, params.range_factor * fading**2, params.bearing_factor * fading**2
    )


@kernel
def trace(params: Params, xx: float, xy: float, yy: float) -> float:
    """Of the bound under this information and the weak prior, which keeps it finite."""
    prior, total = 1 / params.prior_km**2, max(xx + yy, 0.0)
    determinant = xx * yy - xy * xy
    determinant *= determinant > 1e-14 * xx * yy  # any less is only rounding
    return (total + 2 * prior) / (determinant + prior * (total + prior))


@kernel
def mean_trace(params: Params, fim: Array, left_out: int, sums: Array) -> float:
    """The targets' mean trace without one UAV, or with all if `left_out` is −1. `sums` gets their
    total information, added afresh since subtracting a large term would leave only its rounding.
    """
    total = 0.0
    for target in range(fim.shape[1]):
        xx = xy = yy = 0.0
        for uav in range(len(fim)):
            if uav != left_out:
                xx += fim[uav, target, 0]
                xy += fim[uav, target, 1]
                yy += fim[uav, target, 2]
        sums[target, 0], sums[target, 1], sums[target, 2] = xx, xy, yy
        total += trace(params, xx, xy, yy)
    return float(total / fim.shape[1])


@kernel
def fill_fim(
    params: Params, positions: Array, active: Array, targets: Array, jams: Array, fim: Array
) -> None:
    """(uavs, targets, 3): each UAV's Fisher information matrix on each target."""
    for uav in range(len(positions)):
        for target in range(len(targets)):
            dx, dy = targets[target, 0] - positions[uav, 0], targets[target, 1] - positions[uav, 1]
            part = fim[uav, target]
            part[0], part[1], part[2] = information(params, dx, dy, active[uav], jams[target])


@kernel
def reward(bound: float) -> float:
    """The shared one."""
    return 2 - 3 / math.log(10) * math.log(bound)

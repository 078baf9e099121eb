"""Many episodes side by side. Arrays begin with (episodes, uavs) or (episodes, targets)."""

from typing import NamedTuple

import numpy as np

from qloom.compiled import kernel, routine
from qloom.stacks.uav import crlb
from qloom.stacks.uav.crlb import Rules
from qloom.stacks.uav.settings import Scenario
from qloom_model.state import Array

_STARTS = (0, 0), (-2, 2), (-4, 0), (2, -2), (2, 2), (-2, -2)


class Outcome(NamedTuple):
    rewards: Array  # (episodes, uavs)
    bound_km2: Array  # (episodes,): the mean trace of the targets' CRLB
    offenders: Array  # (episodes, uavs): those that broke eq. 6, 7 or 8
    singular: Array  # (episodes,): the targets with a direction that the prior alone bounds


class Sky:
    """`predicted` is where the targets are expected after the next step, and `targets` where they
    are. Under one generator, neither depends on the UAVs.
    """

    def __init__(self, scenario: Scenario, count: int, rng: np.random.Generator) -> None:
        s, shape = scenario, (count, scenario.targets)
        self.scenario, self.rules, self._rng = s, Rules.of(s), rng
        more = np.arange(max(0, s.uavs - len(_STARTS)))  # in rows of six behind the paper's
        starts = np.r_[_STARTS, np.c_[2 * (more % 6) - 6, -4 - 2 * (more // 6)]][: s.uavs]
        self.places = np.tile(starts.astype(float), (count, 1, 1))
        self.active = np.zeros((count, s.uavs), bool)
        self.jams = rng.random(shape) < s.jammer_chance
        front = rng.uniform(0, 2 * np.pi, (count, 1))

        def drawn(low: float, high: float, quarter: int) -> Array:
            angle = front + np.pi / 2 * (quarter + rng.random(shape))
            return np.asarray(
                rng.uniform(low, high, (*shape, 1)) * np.stack([np.cos(angle), np.sin(angle)], 2)
            )

        self._coming = drawn(s.nearest_km, s.farthest_km, 0)
        self._velocities = drawn(s.slowest_km, s.fastest_km, 2)
        self._advance()

    def step(self, moves: Array, active: Array) -> Outcome:
        """A move that is too long is shortened."""
        self.active = np.array(active, bool)
        self._advance()
        self.places, *parts = _step(
            self.rules, self.places, moves, self.active, self.targets, self.jams
        )
        return Outcome(*parts)

    def _advance(self) -> None:
        s, self.targets = self.scenario, self._coming
        spreads = s.position_noise_km, s.velocity_noise_km, s.prediction_km
        self._coming, self.predicted = _moved(self.targets, self._velocities, spreads, self._rng)


@kernel
def shortened(dx: float, dy: float, longest: float) -> tuple[float, float]:
    scale = longest / max(np.sqrt(dx * dx + dy * dy), longest)
    return dx * scale, dy * scale


@routine
def _moved(
    targets: Array, velocities: Array, spreads: tuple[float, float, float], rng: np.random.Generator
) -> tuple[Array, Array]:
    coming, predicted = np.empty(targets.shape), np.empty(targets.shape)
    for at in np.ndindex(targets.shape):
        coming[at] = targets[at] + velocities[at] + spreads[0] * rng.standard_normal()
        velocities[at] += spreads[1] * rng.standard_normal()
        predicted[at] = coming[at] + spreads[2] * rng.standard_normal()
    return coming, predicted


@routine
def _step(
    rules: Rules, before: Array, moves: Array, active: Array, targets: Array, jams: Array
) -> tuple[Array, Array, Array, Array, Array]:
    (count, uavs), after = active.shape, np.empty(before.shape)
    rewards, bounds = np.empty((count, uavs)), np.empty(count)
    offenders, singular = np.zeros((count, uavs), np.bool_), np.zeros(count, np.int64)
    parts, sums = np.empty((uavs, targets.shape[1], 3)), np.empty((targets.shape[1], 3))
    for n in range(count):
        _fly(rules, before[n], moves[n], targets[n], after[n], offenders[n])
        crlb.fill(rules, after[n], active[n], targets[n], jams[n], parts)
        bounds[n] = crlb.mean_without(rules, parts, -1, sums)
        for target in range(len(sums)):
            left = crlb.trace(rules, sums[target, 0], sums[target, 1], sums[target, 2])
            singular[n] += left > rules.prior_km**2 / 2
        shared = crlb.reward(bounds[n])
        for uav in range(uavs):
            own = shared - crlb.reward(crlb.mean_without(rules, parts, uav, sums))
            rewards[n, uav] = shared + rules.own_weight * own - rules.penalty * offenders[n, uav]
    return after, rewards, bounds, offenders, singular


@kernel
def _fly(
    rules: Rules, before: Array, moves: Array, targets: Array, after: Array, offenders: Array
) -> None:
    for uav in range(len(before)):
        dx, dy = shortened(moves[uav, 0], moves[uav, 1], rules.move_km)
        after[uav, 0], after[uav, 1] = before[uav, 0] + dx, before[uav, 1] + dy
        offenders[uav] = not _within(after[uav], before[uav], rules.move_km * (1 + 1e-9))
        for target in range(len(targets)):
            offenders[uav] |= _within(after[uav], targets[target], rules.standoff_km)
        for other in range(uav):
            if _within(after[uav], after[other], rules.apart_km):
                offenders[uav] = offenders[other] = True


@kernel
def _within(first: Array, second: Array, distance: float) -> bool:
    return bool((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 < distance**2)

"""Particle filters that first move their particles towards the looks, as a swarm would.

Particle swarm optimisation pulls each towards its own best place and the swarm's. A beetle swarm
also feels ahead and behind with two antennae. Both rescue a filter whose motion model is wrong.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qloom.compiled import routine
from qloom.tracking.measurement import Looks, misfit
from qloom.tracking.particles import ParticleFilter, moments
from qloom_model.state import Array

_INERTIA, _PULL = 0.7, 1.5
_GLIDE = 0.6  # the share of a beetle's move that does not depend on its antennae
_SHRINK, _ANTENNAE = 0.95, 0.5  # of its step each round, and their span over that step


class Swarm(NamedTuple):
    beetles: bool = True
    rounds: int = 10
    stop: float = 0.73  # once the best particle's exp(−misfit/2), for the mean look, passes this
    corrected: bool = False  # weigh by the prior over the moved cloud's density, each as a Gaussian


class SwarmFilter(ParticleFilter):
    """`rounds` is how many each track's last update took."""

    def __init__(self, *arguments: Any, swarm: Swarm = Swarm(), **named: Any) -> None:  # noqa: B008
        super().__init__(*arguments, **named)
        self.swarm, self.rounds = swarm, np.zeros(len(self.mean), np.int64)

    def _log_weights(self, looks: Looks) -> Array:
        beetles, rounds, stop, corrected = self.swarm
        before = self.particles.copy() if corrected else None
        settings = bool(beetles), int(rounds), float(stop)
        _fly(self.particles, *looks, *settings, self.rng, self._weights, self.rounds)
        if before is not None and (moved := self.rounds > 0).any():
            after = self.particles[moved]
            self._weights[moved] += _log_density(after, before[moved]) - _log_density(after, after)
        return self._weights


def _log_density(points: Array, cloud: Array) -> Array:
    """Under the Gaussian that fits a cloud, but for a constant."""
    mean, covariance = moments(cloud)
    apart = points - mean[:, None]
    return np.asarray(
        -0.5 * (apart @ np.linalg.pinv(covariance, hermitian=True) * apart).sum(axis=2)
    )


@routine
def _fly(
    clouds: Array,
    origins: Array,
    precisions: Array,
    values: Array,
    beetles: bool,
    rounds: int,
    stop: float,
    rng: np.random.Generator,
    log_likelihoods: Array,
    taken: Array,
) -> None:
    tracks, count, n = clouds.shape
    tips, records = np.empty((2, n)), np.empty(count)
    for track in range(tracks):
        cloud, fit = clouds[track], log_likelihoods[track]
        origin, precision, value = origins[track], precisions[track], values[track]
        looks, leader = 0, 0
        for parts in precision:
            looks += parts[0] + parts[1] + parts[2] > 0
        for one in range(count):
            fit[one] = records[one] = -0.5 * misfit(cloud[one], origin, precision, value)
            leader = one if fit[one] > fit[leader] else leader
        homes, speeds, step, taken[track] = cloud.copy(), np.zeros((count, n)), 1.0, 0
        while taken[track] < rounds and looks and math.exp(records[leader] / looks) <= stop:
            for one in range(count):
                own, shared = _PULL * rng.random(), _PULL * rng.random()
                for part in range(n):
                    here = cloud[one, part]
                    speed = _INERTIA * speeds[one, part] + own * (homes[one, part] - here)
                    speeds[one, part] = speed = speed + shared * (homes[leader, part] - here)
                    tips[0, part] = here + speed * step * _ANTENNAE / 2
                    tips[1, part] = here - speed * step * _ANTENNAE / 2
                stride = 1.0
                if beetles:
                    ahead = misfit(tips[0], origin, precision, value)
                    behind = misfit(tips[1], origin, precision, value)
                    stride = _GLIDE + (1 - _GLIDE) * step * np.sign(behind - ahead)
                for part in range(n):
                    cloud[one, part] += stride * speeds[one, part]
                fit[one] = -0.5 * misfit(cloud[one], origin, precision, value)
                if fit[one] > records[one]:
                    records[one] = fit[one]
                    for part in range(n):
                        homes[one, part] = cloud[one, part]
                    leader = one if fit[one] > records[leader] else leader
            step *= _SHRINK
            taken[track] += 1

"""Particle filters that first move their particles towards the looks, as a swarm would.

Particle swarm optimisation pulls each towards its own best place (pbest) and the swarm's (gbest).
A beetle swarm also probes ahead and behind with two antennae. Both rescue a filter whose motion
model is wrong.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qloom.support.compiled import routine
from qloom.tracking.measurement import Looks, chi_square
from qloom.tracking.particles import ParticleFilter, moments
from qloom_model.arrays import Array

_INERTIA, _ACCELERATION = 0.7, 1.5
_SWARM_WEIGHT = 0.6  # the share of a beetle's move that does not depend on its antennae
_STEP_DECAY, _ANTENNAE = 0.95, 0.5  # of its step each round, and their span over that step


class Swarm(NamedTuple):
    beetles: bool = True
    rounds: int = 10
    stop: float = 0.73  # once the best particle's exp(−χ²/2), for the mean look, passes this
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
        super()._log_weights(looks)
        _optimise(self.particles, *looks, *settings, self.rng, self._weights, self.rounds)
        if before is not None and (moved := self.rounds > 0).any():
            after = self.particles[moved]
            self._weights[moved] += _log_density(after, before[moved]) - _log_density(after, after)
        return self._weights


def _log_density(points: Array, cloud: Array) -> Array:
    """Under the Gaussian that fits a cloud, but for a constant."""
    mean, covariance = moments(cloud)
    delta = points - mean[:, None]
    return np.asarray(
        -0.5 * (delta @ np.linalg.pinv(covariance, hermitian=True) * delta).sum(axis=2)
    )


@routine
def _optimise(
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
    antennae = np.empty((2, n))
    for track in range(tracks):
        cloud, fit = clouds[track], log_likelihoods[track]
        origin, precision, value = origins[track], precisions[track], values[track]
        looks, gbest, pbest_fit = 0, fit.argmax(), fit.copy()
        for parts in precision:
            looks += parts[0] + parts[1] + parts[2] > 0
        pbest, velocities, step, taken[track] = cloud.copy(), np.zeros((count, n)), 1.0, 0
        while taken[track] < rounds and looks and math.exp(pbest_fit[gbest] / looks) <= stop:
            for one in range(count):
                c1, c2 = _ACCELERATION * rng.random(), _ACCELERATION * rng.random()
                for part in range(n):
                    here = cloud[one, part]
                    v = _INERTIA * velocities[one, part] + c1 * (pbest[one, part] - here)
                    velocities[one, part] = v = v + c2 * (pbest[gbest, part] - here)
                    antennae[0, part] = here + v * step * _ANTENNAE / 2
                    antennae[1, part] = here - v * step * _ANTENNAE / 2
                stride = 1.0
                if beetles:
                    ahead = chi_square(antennae[0], origin, precision, value)
                    behind = chi_square(antennae[1], origin, precision, value)
                    stride = _SWARM_WEIGHT + (1 - _SWARM_WEIGHT) * step * np.sign(behind - ahead)
                for part in range(n):
                    cloud[one, part] += stride * velocities[one, part]
                fit[one] = -0.5 * chi_square(cloud[one], origin, precision, value)
                if fit[one] > pbest_fit[one]:
                    pbest_fit[one] = fit[one]
                    for part in range(n):
                        pbest[one, part] = cloud[one, part]
                    gbest = one if fit[one] > pbest_fit[gbest] else gbest
            step *= _STEP_DECAY
            taken[track] += 1

"""The bootstrap particle filter, with log weights and systematic resampling at every step."""

import math

import numpy as np
from numpy.typing import ArrayLike

from qloom.support.compiled import loop
from qloom.support.errors import QloomError
from qloom.tracking.belief import Filter
from qloom.tracking.measurement import Looks, chi_square
from qloom.tracking.motion import Motion, advance_all, square_root, turn_rates
from qloom_model.arrays import Array

COLLAPSED = 2  # effective particles, below which the weights have collapsed


class ParticleFilter(Filter):
    """`particles` is (tracks, count, n). `effective` is their number after the last weighing."""

    def __init__(
        self,
        mean: ArrayLike,
        covariance: ArrayLike,
        motion: Motion,
        count: int = 200,
        seed: int | np.random.Generator = 0,
    ) -> None:
        super().__init__(mean, covariance, motion)
        if count < 1:
            raise QloomError(f"count is {count}; give at least one particle")
        self.rng, (tracks, n) = np.random.default_rng(seed), self.mean.shape
        self._scratch = self.rng.standard_normal((tracks, count, n))
        self.particles = self.mean[:, None] + self._scratch @ square_root(self._covariance).mT
        self.effective, self._weights = np.full(tracks, float(count)), np.empty((tracks, count))

    @property
    def covariance(self) -> Array:
        return moments(self.particles)[1]

    @property
    def collapsed(self) -> Array:
        """(tracks,): whether one particle took nearly all the weight. That track may be lost."""
        return self.effective < COLLAPSED

    def predict(self, turn: ArrayLike = 0) -> None:
        advance_all(self.particles, turn_rates(turn, len(self.mean)), self.motion.interval)
        self.rng.standard_normal(out=self._scratch)
        self._copy_on_write()
        _add_noise(self.particles, self._scratch, self.motion.root, self.mean)

    def update(self, looks: Looks) -> None:
        looks.check(len(self.mean))
        weights, draws = self._log_weights(looks), self.rng.random(len(self.mean))
        self._copy_on_write()
        _resample(self.particles, weights, draws, self._scratch, self.mean, self.effective)
        self.particles, self._scratch = self._scratch, self.particles

    def _log_weights(self, looks: Looks) -> Array:
        _log_likelihoods(self.particles, *looks, self._weights)
        return self._weights


def moments(clouds: Array) -> tuple[Array, Array]:
    """The mean and the covariance of each track's particles."""
    mean = clouds.mean(axis=1)
    deviations = clouds - mean[:, None]
    return mean, deviations.mT @ deviations / clouds.shape[1]


@loop
def _add_noise(clouds: Array, noise: Array, root: Array, means: Array) -> None:
    tracks, count, n = clouds.shape
    for track in range(tracks):
        for row in range(n):
            total = 0.0
            for particle in range(count):
                part = clouds[track, particle, row]
                for column in range(n):
                    part += root[row, column] * noise[track, particle, column]
                clouds[track, particle, row] = part
                total += part
            means[track, row] = total / count


@loop
def _log_likelihoods(
    clouds: Array, origin: Array, precision: Array, value: Array, out: Array
) -> None:
    for n in range(len(clouds)):
        for k in range(clouds.shape[1]):
            out[n, k] = -0.5 * chi_square(clouds[n, k], origin[n], precision[n], value[n])


@loop
def _resample(
    clouds: Array, log_weights: Array, draws: Array, out: Array, means: Array, effective: Array
) -> None:
    tracks, count, n = clouds.shape
    for track in range(tracks):
        weights, peak, total, squares = log_weights[track], -math.inf, 0.0, 0.0
        for particle in range(count):
            peak = max(peak, weights[particle])
        for particle in range(count):
            weights[particle] = math.exp(weights[particle] - peak) if peak > -math.inf else 1.0
            total += weights[particle]
            squares += weights[particle] ** 2
        effective[track] = total**2 / squares if peak > -math.inf else 0.0
        for part in range(n):
            weighted = 0.0
            for particle in range(count):
                weighted += weights[particle] * clouds[track, particle, part]
            means[track, part] = weighted / total
        parent, cumulative = 0, weights[0]
        for child in range(count):
            while cumulative <= (child + draws[track]) * (total / count) and parent < count - 1:
                parent += 1
                cumulative += weights[parent]
            for part in range(n):
                out[track, child, part] = clouds[track, parent, part]

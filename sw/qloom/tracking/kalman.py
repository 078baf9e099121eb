"""The extended Kalman filter, whose covariance at the true states is also the bound."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from qloom.compiled import kernel, loop
from qloom.tracking.belief import Filter
from qloom.tracking.measurement import Looks, gradient, residual, sight
from qloom.tracking.motion import Motion, advance, arc, rates, turn_gradient
from qloom_model.state import Array


class EKF(Filter):
    def predict(self, turn: ArrayLike = 0) -> None:
        turns = rates(turn, len(self.mean))
        self._renew()
        _predict(self.mean, self.covariance, turns, self.motion.interval, self.motion.noise)

    def update(self, looks: Looks) -> None:
        looks.check(len(self.mean))
        self._renew()
        _update(self.mean, self.covariance, *looks, np.empty((2, self.mean.shape[1])))


def pcrlb(
    states: Array,
    covariance: ArrayLike,
    motion: Motion,
    looks: Iterable[Looks],
    turns: ArrayLike = 0,
) -> Array:
    """(steps, tracks, n, n): the bound on any filter's error along (steps + 1, tracks, n) states.

    J′ = (Q + F J⁻¹ Fᵀ)⁻¹ + Σ Hᵀ R⁻¹ H, with F and H at those states. The looks' values are unused.
    """
    bound, found = EKF(states[0], covariance, motion), []
    each = np.broadcast_to(turns, states[1:].shape[:2])
    for state, turn, look in zip(states[1:], each, looks, strict=True):
        bound.predict(turn)
        bound.mean[:] = state
        bound.update(look)
        bound.mean[:] = state
        found.append(bound.covariance)
    return np.array(found)


@kernel
def predict(mean: Array, covariance: Array, turn: float, interval: float, noise: Array) -> None:
    """One track, in place."""
    n = len(mean)
    along = arc(turn if n == 4 else mean[4], interval)
    slope = (0.0, 0.0, 0.0, 0.0) if n == 4 else turn_gradient(mean, interval, along)
    advance(mean, along)
    for row in range(n):  # P Fᵀ
        advance(covariance[row], along)
        for part in range(4 * (n - 4)):
            covariance[row, part] += slope[part] * covariance[row, 4]
    for column in range(n):  # F P Fᵀ
        advance(covariance[:, column], along)
        for part in range(4 * (n - 4)):
            covariance[part, column] += slope[part] * covariance[4, column]
    for row in range(n):
        for column in range(row + 1):
            covariance[row, column] += noise[row, column]
            covariance[column, row] = covariance[row, column]


@kernel
def update(
    mean: Array, covariance: Array, origin: Array, precision: Array, value: Array, room: Array
) -> None:
    """One track, in place, a part at a time but all linearised at the prior. `room` is (2, n)."""
    n, shift, gain = len(mean), room[0], room[1]
    for row in range(n):
        shift[row] = 0
    for look in range(len(origin)):
        seen = sight(mean, origin[look, 0], origin[look, 1])
        for part in range(3):
            if precision[look, part] > 0:
                slope = gradient(mean, seen, part)
                for row in range(n):
                    gain[row] = dot(covariance[row], slope)
                error = residual(mean, seen, part, value[look, part]) - dot(shift, slope)
                weight = precision[look, part] / (1 + precision[look, part] * dot(gain, slope))
                for row in range(n):
                    shift[row] += weight * gain[row] * error
                    for column in range(n):
                        covariance[row, column] -= weight * (gain[row] * gain[column])
    for row in range(n):
        mean[row] += shift[row]


@kernel
def dot(vector: Array, slope: tuple[float, float, float, float]) -> float:
    a, b, c, d = slope
    return float(vector[0] * a + vector[1] * b + vector[2] * c + vector[3] * d)


@loop
def _predict(means: Array, covariances: Array, turns: Array, interval: float, noise: Array) -> None:
    for track in range(len(means)):
        predict(means[track], covariances[track], turns[track], interval, noise)


@loop
def _update(
    means: Array, covariances: Array, origin: Array, precision: Array, value: Array, room: Array
) -> None:
    for n in range(len(means)):
        update(means[n], covariances[n], origin[n], precision[n], value[n], room)

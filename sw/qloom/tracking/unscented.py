"""The unscented Kalman filter, with Merwe's points at α = 1, β = 2 and κ = 0."""

import numpy as np
from numpy.typing import ArrayLike

from qloom.tracking import measurement
from qloom.tracking.belief import Filter
from qloom.tracking.measurement import BEARING, Looks
from qloom_model.state import Array


class UKF(Filter):
    def predict(self, turn: ArrayLike = 0) -> None:
        points = self.motion.moved(self.mean[:, None] + self._offsets(), turn)
        self.mean = points[:, 1:].mean(axis=1)
        spread = points - self.mean[:, None]
        self._covariance = _moment(spread, spread) + self.motion.noise

    def update(self, looks: Looks) -> None:
        looks.check(len(self.mean))
        offsets = self._offsets()
        values = measurement.expected(self.mean[:, None] + offsets, looks)
        # Taken from the central point's, so that bearings can be averaged.
        apart = np.concatenate([values, looks.value[:, None]], axis=1) - values[:, :1]
        apart[..., BEARING] = (apart[..., BEARING] + np.pi) % (2 * np.pi) - np.pi
        # In units of each part's error, so that the noise is the identity.
        scaled = (apart * np.sqrt(looks.precision)[:, None]).reshape(*apart.shape[:2], -1)
        scaled = scaled[..., scaled.any(axis=(0, 1))]
        scaled -= scaled[:, 1:-1].mean(axis=1, keepdims=True)
        spread, error = scaled[:, :-1], scaled[:, -1:]
        cross = _moment(spread, offsets)
        gain = np.linalg.solve(_moment(spread, spread) + np.eye(spread.shape[2]), cross)
        self.mean = self.mean + (error @ gain)[:, 0]
        self._covariance = self.covariance - cross.mT @ gain

    def _offsets(self) -> Array:
        """(tracks, 2n + 1, n), the centre first. The jitter lets a part be known exactly."""
        n = self.mean.shape[1]
        jittered = self.covariance * (1 + 1e-12 * np.eye(n)) + 1e-300 * np.eye(n)
        root = np.linalg.cholesky(n * jittered).mT
        return np.concatenate([0 * root[:, :1], root, -root], axis=1)


def _moment(first: Array, second: Array) -> Array:
    weights = np.r_[2, np.full(first.shape[1] - 1, 1 / (first.shape[1] - 1))]
    return np.asarray((first * weights[:, None]).mT @ second)

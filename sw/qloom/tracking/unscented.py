"""The unscented Kalman filter, with Merwe's points at α = 1, β = 2 and κ = 0."""

import numpy as np
from numpy.typing import ArrayLike

from qloom.tracking import measurement
from qloom.tracking.belief import Filter
from qloom.tracking.measurement import BEARING, Looks
from qloom.tracking.motion import square_root
from qloom_model.arrays import Array


class UKF(Filter):
    def predict(self, turn: ArrayLike = 0) -> None:
        points = self.motion.moved(self.mean[:, None] + self._offsets(), turn)
        self.mean = points[:, 1:].mean(axis=1)
        deviations = points - self.mean[:, None]
        self._covariance = (_weights(deviations) * deviations).mT @ deviations + self.motion.noise

    def update(self, looks: Looks) -> None:
        looks.check(len(self.mean))
        offsets = self._offsets()
        values = measurement.expected(self.mean[:, None] + offsets, looks)
        # Taken from the central point's, so that bearings can be averaged.
        delta = np.concatenate([values, looks.value[:, None]], axis=1) - values[:, :1]
        delta[..., BEARING] = (delta[..., BEARING] + np.pi) % (2 * np.pi) - np.pi
        # In units of each part's error, so that the noise is the identity.
        scaled = (delta * np.sqrt(looks.precision)[:, None]).reshape(*delta.shape[:2], -1)
        scaled -= scaled[:, 1:-1].mean(axis=1, keepdims=True)
        # Solved among the points, so that many looks cost little.
        products, weights = scaled @ scaled[:, :-1].mT, _weights(offsets)
        gain = np.linalg.solve(weights * products[:, :-1] + np.eye(len(weights)), weights * offsets)
        self.mean, covariance = self.mean + (products[:, -1:] @ gain)[:, 0], offsets.mT @ gain
        self._covariance = (covariance + covariance.mT) / 2

    def _offsets(self) -> Array:
        """(tracks, 2n + 1, n), the centre first."""
        covariance = self.mean.shape[1] * self.covariance
        try:
            root = np.linalg.cholesky(covariance).mT
        except np.linalg.LinAlgError:  # some part is known exactly
            root = square_root(covariance).mT
        return np.concatenate([0 * root[:, :1], root, -root], axis=1)


def _weights(points: Array) -> Array:
    """(2n + 1, 1), for covariances."""
    count = points.shape[1] - 1
    return np.array([2, *[1 / count] * count])[:, None]

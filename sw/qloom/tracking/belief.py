"""What every filter is."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from qloom.support.errors import QloomError
from qloom.tracking.measurement import Looks
from qloom.tracking.motion import Motion
from qloom_model.arrays import Array


class Filter(ABC):
    """Beliefs about many tracks. `mean` (tracks, n) is the estimate after the last call."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, motion: Motion) -> None:
        self.mean, self.motion, n = np.array(mean, float, order="C"), motion, len(motion.noise)
        shapes = self.mean.shape, np.shape(covariance)
        if shapes[0][1:] != (n,) or shapes[1] not in ((n, n), (*shapes[0], n)):
            raise QloomError(
                f"the mean and covariance have the shapes {shapes}; give (tracks, {n}), and "
                f"({n}, {n}) for all tracks or for each"
            )
        self._covariance = np.full((*self.mean.shape, n), covariance, float)
        if not np.isfinite(self.mean.sum() + self._covariance.sum()):
            raise QloomError("the mean or the covariance is not finite; correct it")
        spectrum = np.linalg.eigvalsh(np.asarray(covariance, float))
        if (spectrum[..., 0] < -1e-9 * spectrum[..., -1].clip(0)).any():
            raise QloomError("the covariance has a negative eigenvalue; correct it")

    @property
    def covariance(self) -> Array:
        """(tracks, n, n)."""
        return self._covariance

    def _copy_on_write(self) -> None:
        """Before changing them in place, so that what a caller has kept stays as it was."""
        self.mean, self._covariance = self.mean.copy(), self._covariance.copy()

    @abstractmethod
    def predict(self, turn: ArrayLike = 0) -> None:
        """A step on. Four-part states turn at this known rate: one for all, or one for each."""

    @abstractmethod
    def update(self, looks: Looks) -> None:
        """Take in one step's looks."""

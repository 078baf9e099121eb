"""The EKF beside FilterPy's, on one track and on a thousand."""

from collections.abc import Iterator

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter

from qloom import tracking
from qloom.bench.measurements import Row, seconds
from qloom_model.arrays import Array

_STEPS = 200


def measure(seed: int) -> Iterator[Row]:
    motion, rng = tracking.Motion.white(1, 1e-4), np.random.default_rng(seed)
    states = rng.uniform(1, 9, (1000, 4)) * (1, 0.01, 1, 0.01)

    def ours(tracks: int) -> None:
        belief = tracking.EKF(states[:tracks], np.eye(4), motion)
        looks = tracking.Looks.at(states[:tracks], np.zeros((1, 2)), (100, 2500, 0), rng)
        for _ in range(_STEPS):
            belief.predict()
            belief.update(looks)

    def theirs() -> None:
        belief, look = ExtendedKalmanFilter(4, 2), _measurement(states[0])
        belief.x, belief.F, belief.Q = states[0].copy(), motion.moved(np.eye(4)).T, motion.noise
        belief.R = np.diag([1 / 100, 1 / 2500])
        for _ in range(_STEPS):
            belief.predict()
            belief.update(look, _jacobian, _measurement)

    each = 1e6 / _STEPS * seconds(theirs)
    yield Row(
        "An EKF's step, one track", "µs", 1e6 / _STEPS * seconds(lambda: ours(1)), "FilterPy", each
    )
    yield Row(
        "For each of 1,000", "µs", 1e3 / _STEPS * seconds(lambda: ours(1000)), "FilterPy", each
    )


def _measurement(state: Array) -> Array:
    return np.array([np.hypot(state[0], state[2]), np.arctan2(state[2], state[0])])


def _jacobian(state: Array) -> Array:
    x, y, square = state[0], state[2], state[0] ** 2 + state[2] ** 2
    return np.array([[x / square**0.5, 0, y / square**0.5, 0], [-y / square, 0, x / square, 0]])

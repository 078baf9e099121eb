"""The three hypotheses that the LSTM weighs and corrects, and its input features.

Two turn-rate EKFs take every look. The hypotheses are that the steady one is right and the target
flies straight, that it is right, and that the agile one is. Each is a mean and a square root of its
covariance, whose columns are a local frame: turn rate, then velocity and position across and along
the line of sight. The LSTM works in those frames, where all its numbers are near 1.
"""

import math

import numpy as np

from qloom.stacks.jbspa import radar
from qloom.stacks.jbspa.settings import Scenario
from qloom.support.compiled import kernel, routine
from qloom.tracking import Looks
from qloom.tracking.measurement import RANGE, line_of_sight
from qloom_model.arrays import Array

COMPONENTS, DIM, FEATURES = 3, 5, 27
_STEADY_NOISE = 0.2, 1e-10  # process noise beyond the targets' own
_STRAIGHT_SCALE = 0.03  # of the turn rate's standard deviation, in the first hypothesis
_RESET_NATS = 10.0  # the agile filter's lead in log-likelihood that restarts the steady one


class Hypotheses:
    """After `predict`, `features` is (tracks, FEATURES)."""

    def __init__(self, scenario: Scenario, first: Array) -> None:
        self._filters = [
            radar.kalman(scenario.process_noise_m2_s3 + more, turn)(scenario, first)
            for more, turn in (_STEADY_NOISE, radar.AGILE)
        ]
        self._cusum = np.zeros(len(first))  # of that lead
        self._innovations = np.zeros((len(first), 2 * DIM + 4), np.float32)  # of the last look

    def predict(self) -> None:
        (steady, agile), lost = self._filters, self._cusum > _RESET_NATS
        steady.mean[lost], steady.covariance[lost] = agile.mean[lost], agile.covariance[lost]
        self._cusum[lost] = 0
        steady.predict()
        agile.predict()
        self._frames, self._means, self._roots, features = _hypotheses(
            steady.mean, steady.covariance, agile.mean, agile.covariance
        )
        self.features = np.arcsinh(np.concatenate([features, self._innovations], axis=1))

    def update(self, looks: Looks) -> None:
        for one in self._filters:
            one.update(looks)
        after = np.stack([one.mean for one in self._filters], axis=1)
        moved = _whitened(self._frames, self._roots[:, 1:], after - self._means[:, 1:])
        precision = looks.precision[:, 0, RANGE]
        log_ratio = self._filters[1].log_likelihood - self._filters[0].log_likelihood
        self._cusum = np.maximum(self._cusum + log_ratio, 0)
        self._innovations[:, : 2 * DIM] = 2 * moved.reshape(len(moved), -1)
        snr = precision * self._roots[:, 2, 4, 4] ** 2
        self._innovations[:, 2 * DIM :] = np.c_[precision > 0, snr, log_ratio, self._cusum]

    def errors(self, truth: Array) -> tuple[Array, Array]:
        """(tracks, 5) true states in each hypothesis's frame, and the log of its volume."""
        errors = _whitened(self._frames, self._roots, truth[:, None] - self._means)
        return errors, np.log(self._roots.diagonal(0, 2, 3)).sum(axis=2)

    def corrected(self, shifts: Array, scales: Array) -> tuple[Array, Array]:
        """Each one shifted and scaled: (tracks × 3) means and covariances of (x, vx, y, vy)."""
        return _corrected(self._frames, self._means, self._roots, shifts, scales)


@kernel
def _to_local(frame: Array, state: Array, out: Array) -> None:
    """Into the order and the directions of the local frame. `out` may be `state`."""
    x, vx, y, vy, turn = state[0], state[1], state[2], state[3], state[4]
    out[0], out[1], out[2] = turn, frame[0] * vy - frame[1] * vx, frame[0] * vx + frame[1] * vy
    out[3], out[4] = frame[0] * y - frame[1] * x, frame[0] * x + frame[1] * y


@kernel
def _to_global(frame: Array, local: Array, out: Array) -> None:
    for axis in range(2):
        across, along = local[3 - 2 * axis], local[4 - 2 * axis]
        out[axis] = frame[0] * along - frame[1] * across
        out[axis + 2] = frame[1] * along + frame[0] * across


@kernel
def _whiten(frame: Array, root: Array, delta: Array, out: Array) -> None:
    _to_local(frame, delta, out)
    for row in range(DIM):
        for column in range(row):
            out[row] -= root[row, column] * out[column]
        out[row] /= root[row, row]


@kernel
def _cholesky(frame: Array, covariance: Array, root: Array) -> None:
    """The lower factor, in the local frame."""
    for row in range(DIM):
        _to_local(frame, covariance[row], root[row])
    for column in range(DIM):
        _to_local(frame, root[:, column], root[:, column])
    for row in range(DIM):
        for column in range(DIM):
            rest = root[row, column] * (column <= row)
            for earlier in range(column * (column <= row)):
                rest -= root[row, earlier] * root[column, earlier]
            if column == row:
                root[row, row] = math.sqrt(max(rest, 1e-12 * abs(root[row, row])))
            else:
                root[row, column] = rest / root[column, column] if column < row else 0


@routine
def _hypotheses(
    steady: Array, steady_covariance: Array, agile: Array, agile_covariance: Array
) -> tuple[Array, Array, Array, Array]:
    tracks, delta = len(steady), np.empty(DIM)
    frames, means = np.empty((tracks, 2)), np.empty((tracks, COMPONENTS, DIM))
    roots, features = np.empty((tracks, COMPONENTS, DIM, DIM)), np.empty((tracks, 13), np.float32)
    for n in range(tracks):
        frame, mean, root, feature = frames[n], means[n], roots[n], features[n]
        _, inverse, frame[0], frame[1] = line_of_sight(agile[n], 0.0, 0.0)
        frame[0] += inverse == 0
        _cholesky(frame, agile_covariance[n], root[2])
        for part in range(DIM):
            delta[part] = steady[n, part] - agile[n, part]
        _whiten(frame, root[2], delta, delta)
        for part in range(DIM):
            feature[part] = delta[part]
        _cholesky(frame, steady_covariance[n], root[1])
        for row in range(DIM):
            mean[1, row], mean[2, row] = steady[n, row], agile[n, row]
            slope = steady_covariance[n, row, 4] / steady_covariance[n, 4, 4]
            mean[0, row] = steady[n, row] - slope * steady[n, 4]
            for column in range(DIM):
                root[0, row, column] = root[1, row, column] * (1 if column else _STRAIGHT_SCALE)
        for one in range(2):
            feature[5 + one] = mean[one + 1, 4] / root[one + 1, 0, 0]
            feature[7 + one] = math.log(root[one + 1, 0, 0] / 0.003)
        _to_local(frame, agile[n], delta)
        feature[9], feature[10], feature[11] = delta[0] / 0.02, delta[1] / 200, delta[2] / 200
        feature[12] = root[1, 3, 3] / root[2, 3, 3]
    return frames, means, roots, features


@routine
def _whitened(frames: Array, roots: Array, delta: Array) -> Array:
    found = np.empty(delta.shape)
    for n in range(len(delta)):
        for k in range(delta.shape[1]):
            _whiten(frames[n], roots[n, k], delta[n, k], found[n, k])
    return found


@routine
def _corrected(
    frames: Array, means: Array, roots: Array, shifts: Array, scales: Array
) -> tuple[Array, Array]:
    count, axis = COMPONENTS * len(means), np.empty(4)
    mean, covariance = np.empty((count, 4)), np.zeros((count, 4, 4))
    for at in range(count):
        n, k = divmod(at, COMPONENTS)
        for part in range(4):
            mean[at, part] = means[n, k, part]
        for column in range(DIM):
            _to_global(frames[n], roots[n, k, :, column], axis)
            _add_outer(covariance[at], axis, scales[n, k, column] ** 2)
            for part in range(4):
                mean[at, part] += shifts[n, k, column] * axis[part]
    return mean, covariance


@routine
def match_moments(log_weights: Array, means: Array, covariances: Array) -> tuple[Array, Array]:
    """The mean and the covariance of each track's mixture of those."""
    mean, covariance = np.zeros((len(log_weights), 4)), np.zeros((len(log_weights), 4, 4))
    weights, axis = np.empty(COMPONENTS), np.empty(4)
    for n, logs in enumerate(log_weights):
        for k in range(COMPONENTS):
            weights[k] = math.exp(logs[k] - max(logs[0], logs[1], logs[2]))
        total = weights[0] + weights[1] + weights[2]
        for k in range(COMPONENTS):
            for part in range(4):
                mean[n, part] += weights[k] / total * means[COMPONENTS * n + k, part]
        for k in range(COMPONENTS):
            at, weight = COMPONENTS * n + k, weights[k] / total
            for row in range(4):
                axis[row] = means[at, row] - mean[n, row]
                for column in range(4):
                    covariance[n, row, column] += weight * covariances[at, row, column]
            _add_outer(covariance[n], axis, weight)
    return mean, covariance


@kernel
def _add_outer(covariance: Array, axis: Array, weight: float) -> None:
    for row in range(4):
        for column in range(4):
            covariance[row, column] += weight * (axis[row] * axis[column])

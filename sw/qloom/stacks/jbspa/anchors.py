"""The three guesses that the LSTM weighs and corrects, and what it is told of them.

Two turn-rate EKFs take every look. The guesses are that the steady one is right and the target
flies straight, that it is right, and that the agile one is. Each is a mean and a square root of its
covariance, whose columns are a local frame: turn rate, then velocity and position across and along
the line of sight. The LSTM works in those frames, where all its numbers are near 1.
"""

import math

import numpy as np

from qloom.compiled import kernel, routine
from qloom.stacks.jbspa import radar
from qloom.stacks.jbspa.settings import Scenario
from qloom.tracking import Looks
from qloom.tracking.measurement import RANGE, sight
from qloom_model.state import Array

GUESSES, PARTS, FEATURES = 3, 5, 27
_STEADY = 0.2, 1e-10  # process noise beyond the targets' own
_STRAIGHT = 0.03  # what the first guess keeps of the doubt in the turn rate
_LOST = 10.0  # nats by which the agile filter has lately foreseen the looks better


class Anchors:
    """After `predict`, `features` is (tracks, FEATURES)."""

    def __init__(self, scenario: Scenario, first: Array) -> None:
        self._filters = [
            radar.kalman(scenario.process_noise_m2_s3 + more, turn)(scenario, first)
            for more, turn in (_STEADY, radar.AGILE)
        ]
        self._doubt = np.zeros(len(first))  # in the steady one, which starts again once it is lost
        self._news = np.zeros((len(first), 2 * PARTS + 4), np.float32)  # of the last look

    def predict(self) -> None:
        (steady, agile), lost = self._filters, self._doubt > _LOST
        steady.mean[lost], steady.covariance[lost] = agile.mean[lost], agile.covariance[lost]
        self._doubt[lost] = 0
        steady.predict()
        agile.predict()
        self._frames, self._means, self._roots, features = _guesses(
            steady.mean, steady.covariance, agile.mean, agile.covariance
        )
        self.features = np.arcsinh(np.concatenate([features, self._news], axis=1))

    def update(self, looks: Looks) -> None:
        for one in self._filters:
            one.update(looks)
        after = np.stack([one.mean for one in self._filters], axis=1)
        moved = _local(self._frames, self._roots[:, 1:], after - self._means[:, 1:])
        precision = looks.precision[:, 0, RANGE]
        evidence = self._filters[1].log_likelihood - self._filters[0].log_likelihood
        self._doubt = np.maximum(self._doubt + evidence, 0)
        self._news[:, : 2 * PARTS] = 2 * moved.reshape(len(moved), -1)
        strength = precision * self._roots[:, 2, 4, 4] ** 2
        self._news[:, 2 * PARTS :] = np.c_[precision > 0, strength, evidence, self._doubt]

    def errors(self, truth: Array) -> tuple[Array, Array]:
        """(tracks, 5) true states in each guess's frame, and the log of each frame's volume."""
        errors = _local(self._frames, self._roots, truth[:, None] - self._means)
        return errors, np.log(self._roots.diagonal(0, 2, 3)).sum(axis=2)

    def corrected(self, shifts: Array, scales: Array) -> tuple[Array, Array]:
        """Each guess moved and stretched: (tracks × 3) means and covariances of (x, vx, y, vy)."""
        return _corrected(self._frames, self._means, self._roots, shifts, scales)


@kernel
def _inward(frame: Array, state: Array, out: Array) -> None:
    """Into the order and the directions of the local frame. `out` may be `state`."""
    x, vx, y, vy, turn = state[0], state[1], state[2], state[3], state[4]
    out[0], out[1], out[2] = turn, frame[0] * vy - frame[1] * vx, frame[0] * vx + frame[1] * vy
    out[3], out[4] = frame[0] * y - frame[1] * x, frame[0] * x + frame[1] * y


@kernel
def _outward(frame: Array, local: Array, out: Array) -> None:
    for axis in range(2):
        across, along = local[3 - 2 * axis], local[4 - 2 * axis]
        out[axis] = frame[0] * along - frame[1] * across
        out[axis + 2] = frame[1] * along + frame[0] * across


@kernel
def _whiten(frame: Array, root: Array, apart: Array, out: Array) -> None:
    _inward(frame, apart, out)
    for row in range(PARTS):
        for column in range(row):
            out[row] -= root[row, column] * out[column]
        out[row] /= root[row, row]


@kernel
def _factor(frame: Array, covariance: Array, root: Array) -> None:
    """Cholesky's, in the local frame."""
    for row in range(PARTS):
        _inward(frame, covariance[row], root[row])
    for column in range(PARTS):
        _inward(frame, root[:, column], root[:, column])
    for row in range(PARTS):
        for column in range(PARTS):
            rest = root[row, column] * (column <= row)
            for earlier in range(column * (column <= row)):
                rest -= root[row, earlier] * root[column, earlier]
            if column == row:
                root[row, row] = math.sqrt(max(rest, 1e-12 * abs(root[row, row])))
            else:
                root[row, column] = rest / root[column, column] if column < row else 0


@routine
def _guesses(
    steady: Array, steady_covariance: Array, agile: Array, agile_covariance: Array
) -> tuple[Array, Array, Array, Array]:
    tracks, apart = len(steady), np.empty(PARTS)
    frames, means = np.empty((tracks, 2)), np.empty((tracks, GUESSES, PARTS))
    roots, features = np.empty((tracks, GUESSES, PARTS, PARTS)), np.empty((tracks, 13), np.float32)
    for n in range(tracks):
        frame, mean, root, told = frames[n], means[n], roots[n], features[n]
        _, inverse, frame[0], frame[1] = sight(agile[n], 0.0, 0.0)
        frame[0] += inverse == 0
        _factor(frame, agile_covariance[n], root[2])
        for part in range(PARTS):
            apart[part] = steady[n, part] - agile[n, part]
        _whiten(frame, root[2], apart, apart)
        for part in range(PARTS):
            told[part] = apart[part]
        _factor(frame, steady_covariance[n], root[1])
        for row in range(PARTS):
            mean[1, row], mean[2, row] = steady[n, row], agile[n, row]
            pull = steady_covariance[n, row, 4] / steady_covariance[n, 4, 4]
            mean[0, row] = steady[n, row] - pull * steady[n, 4]
            for column in range(PARTS):
                root[0, row, column] = root[1, row, column] * (1 if column else _STRAIGHT)
        for one in range(2):
            told[5 + one] = mean[one + 1, 4] / root[one + 1, 0, 0]
            told[7 + one] = math.log(root[one + 1, 0, 0] / 0.003)
        _inward(frame, agile[n], apart)
        told[9], told[10], told[11] = apart[0] / 0.02, apart[1] / 200, apart[2] / 200
        told[12] = root[1, 3, 3] / root[2, 3, 3]
    return frames, means, roots, features


@routine
def _local(frames: Array, roots: Array, apart: Array) -> Array:
    found = np.empty(apart.shape)
    for n in range(len(apart)):
        for guess in range(apart.shape[1]):
            _whiten(frames[n], roots[n, guess], apart[n, guess], found[n, guess])
    return found


@routine
def _corrected(
    frames: Array, means: Array, roots: Array, shifts: Array, scales: Array
) -> tuple[Array, Array]:
    count, axis = GUESSES * len(means), np.empty(4)
    mean, covariance = np.empty((count, 4)), np.zeros((count, 4, 4))
    for at in range(count):
        n, guess = divmod(at, GUESSES)
        for part in range(4):
            mean[at, part] = means[n, guess, part]
        for column in range(PARTS):
            _outward(frames[n], roots[n, guess, :, column], axis)
            _spread(covariance[at], axis, scales[n, guess, column] ** 2)
            for part in range(4):
                mean[at, part] += shifts[n, guess, column] * axis[part]
    return mean, covariance


@routine
def matched(log_weights: Array, means: Array, covariances: Array) -> tuple[Array, Array]:
    """The mean and the covariance of each track's mixture of those."""
    mean, covariance = np.zeros((len(log_weights), 4)), np.zeros((len(log_weights), 4, 4))
    weights, axis = np.empty(GUESSES), np.empty(4)
    for n, logs in enumerate(log_weights):
        for guess in range(GUESSES):
            weights[guess] = math.exp(logs[guess] - max(logs[0], logs[1], logs[2]))
        total = weights[0] + weights[1] + weights[2]
        for guess in range(GUESSES):
            for part in range(4):
                mean[n, part] += weights[guess] / total * means[GUESSES * n + guess, part]
        for guess in range(GUESSES):
            at, weight = GUESSES * n + guess, weights[guess] / total
            for row in range(4):
                axis[row] = means[at, row] - mean[n, row]
                for column in range(4):
                    covariance[n, row, column] += weight * covariances[at, row, column]
            _spread(covariance[n], axis, weight)
    return mean, covariance


@kernel
def _spread(covariance: Array, axis: Array, weight: float) -> None:
    for row in range(4):
        for column in range(4):
            covariance[row, column] += weight * (axis[row] * axis[column])

"""`best`: one small network that gives each target a rank and a share, evolved for whole runs.

Its features say how a target stands beside the others and where it is heading, so it can spend on
one that will be costly later. It serves any number of targets.
"""

from collections.abc import Callable

import numpy as np
from torch import nn

from qloom.rl import networks
from qloom.rl.evolution import Evolution
from qloom.stacks.jbspa.radar import Radar, Tracker
from qloom.stacks.jbspa.runs import Allocator, top_k
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom_model.arrays import Array

FEATURES, _HIDDEN = 9, 12
_HORIZONS = 5, 25  # frames: of the error's growth, and of the range's
_PAIRS, _SCENES, _SIGMA, _LEARNING_RATE = 12, 12, 0.1, 0.04


def network() -> nn.Sequential:
    return networks.mlp([FEATURES, _HIDDEN, 2], nn.Tanh, 0.3)


def features(radar: Radar) -> Array:
    """(episodes, targets, FEATURES), each within ±3."""
    s, (x, vx, y, vy) = radar.scenario, radar.belief.mean[:, :4].T
    p, (soon, later) = radar.belief.covariance, np.multiply(_HORIZONS, s.interval_s)
    grown = sum(
        p[:, n, n] + 2 * soon * p[:, n, n + 1] + soon**2 * p[:, n + 1, n + 1] for n in (0, 2)
    )
    squares = x * x + y * y + 1, (x + later * vx) ** 2 + (y + later * vy) ** 2 + 1
    bound, gain = p[:, 0, 0] + p[:, 2, 2], radar.expected_gain
    logs = np.log(np.array([bound, grown, *squares, gain])).reshape(5, *radar.shape)
    bound, grown, near, far, gain = logs - logs.mean(axis=2, keepdims=True)
    across = np.abs(x * vy - y * vx) / np.sqrt(squares[0])  # m/s
    frame = np.full(radar.shape, radar.frame)
    parts = [
        4 * (bound - bound.max(axis=1, keepdims=True)) + 1,
        4 * bound,
        2 * (grown - bound),
        3 * near,
        4 * (far - near),
        gain,
        across.reshape(radar.shape) / 150 - 1,
        2 * frame / s.frames - 1,
        2 * np.minimum(frame / s.judged_from, 1) - 1,
    ]
    return np.asarray(3 * np.tanh(np.stack(parts, axis=2, dtype=np.float32) / 3))


def allocator(score: Callable[[Array], Array]) -> Allocator:
    """`score` is the network or its bundle, on rows of features."""

    def allocate(radar: Radar) -> Array:
        outputs = score(features(radar).reshape(-1, FEATURES)).reshape(*radar.shape, 2)
        return np.asarray(np.exp(outputs[..., 1]) * top_k(outputs[..., 0], radar.limits.max_beams))

    return allocate


def learner(module: nn.Module, scenario: Scenario, tracker: Tracker, rounds: int) -> Evolution:
    def objective(scores: Callable[[Array], Array], size: int, rng: np.random.Generator) -> Array:
        """The mean log of two soft maxima over targets, of the bound and of the true error.

        The first is the steadier, and the second sees where the tracker is too sure.
        """
        radar = Radar(scenario, Scenes.random(scenario, _SCENES, 0, rng), tracker, rng, copies=size)
        allocate = allocator(lambda rows: scores(rows.reshape(size, -1, FEATURES)))
        frames = [(frame.bounds(), frame.squared_errors()) for frame in radar.play(allocate)]
        bounds, squares = map(np.array, zip(*frames[scenario.judged_from // 3 :], strict=True))
        claimed = np.log((bounds**8).mean(axis=2)).mean(axis=0) / 16
        true = np.log(np.square(squares).mean(axis=(0, 2))) / 4
        return np.asarray((claimed + true).reshape(size, -1).mean(axis=1) / 2)

    return Evolution(module, objective, rounds, _PAIRS, _SIGMA, _LEARNING_RATE)

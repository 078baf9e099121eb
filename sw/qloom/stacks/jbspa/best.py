"""`best`: one small network that scores each target alone, evolved for the whole run's worst bound.

Its features say how a target stands beside the others and where it is heading, so it can spend on
one that will be costly later. It serves any number of targets.
"""

from collections.abc import Callable

import numpy as np
from torch import nn

from qloom.rl import networks
from qloom.rl.evolution import Evolution
from qloom.stacks.jbspa.predictor import CHANGING
from qloom.stacks.jbspa.radar import Radar, Tracker
from qloom.stacks.jbspa.runs import Allocator
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom_model.state import Array

FEATURES, _HIDDEN = 8, 12
_CUT = 0.05  # a target whose exp(score) is under this share of the largest gets no beam
_AHEAD = 5, 25  # frames: of the error's growth, and of the range's
_PAIRS, _SCENES, _SPREAD, _RATE = 12, 8, 0.1, 0.06


def network() -> nn.Sequential:
    return networks.mlp([FEATURES, _HIDDEN, 1], nn.Tanh)


def features(radar: Radar) -> Array:
    """(episodes, targets, FEATURES), each within ±3."""
    s, (x, vx, y, vy) = radar.scenario, radar.belief.mean[:, :4].T
    p, (soon, later) = radar.belief.covariance, np.multiply(_AHEAD, s.interval_s)
    grown = sum(
        p[:, n, n] + 2 * soon * p[:, n, n + 1] + soon**2 * p[:, n + 1, n + 1] for n in (0, 2)
    )
    squares = x * x + y * y + 1, (x + later * vx) ** 2 + (y + later * vy) ** 2 + 1
    bound, gain = p[:, 0, 0] + p[:, 2, 2], radar.expected_gain
    logs = np.log(np.array([bound, grown, *squares, gain])).reshape(5, *radar.shape)
    bound, grown, near, far, gain = logs - logs.mean(axis=2, keepdims=True)
    frame = np.full(radar.shape, radar.frame)
    parts = [
        4 * (bound - bound.max(axis=1, keepdims=True)) + 1,
        4 * bound,
        2 * (grown - bound),
        3 * near,
        4 * (far - near),
        gain,
        2 * frame / s.frames - 1,
        2 * np.minimum(frame / s.judged_from, 1) - 1,
    ]
    return np.asarray(3 * np.tanh(np.stack(parts, axis=2, dtype=np.float32) / 3))


def allocator(score: Callable[[Array], Array]) -> Allocator:
    """`score` is the network or its bundle, on rows of features."""

    def wishes(radar: Radar) -> Array:
        scores = score(features(radar).reshape(-1, FEATURES)).reshape(radar.shape)
        return np.asarray(np.exp(scores - scores.max(axis=1, keepdims=True)) - _CUT)

    return wishes


def learner(module: nn.Module, scenario: Scenario, tracker: Tracker, rounds: int) -> Evolution:
    def trial(scores: Callable[[Array], Array], members: int, rng: np.random.Generator) -> Array:
        """The log of each member's worst bound in metres."""
        scenes, total = Scenes.random(scenario, _SCENES, CHANGING, rng), []
        radar = Radar(scenario, scenes, tracker, rng, copies=members)
        wishes = allocator(lambda rows: scores(rows.reshape(members, -1, FEATURES)))
        for _ in range(scenario.frames):
            radar.predict()
            radar.look(wishes(radar))
            total.append(np.log(radar.bounds().max(axis=1)) / 2)
        return np.asarray(
            np.mean(total[scenario.judged_from - 1 :], axis=0).reshape(members, -1).mean(axis=1)
        )

    return Evolution(module, trial, rounds, _PAIRS, _SPREAD, _RATE)

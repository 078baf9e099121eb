"""The methods that need no training, each with the process noise that suits the scenes best."""

import itertools

import numpy as np

from qloom.stacks.jbspa import runs
from qloom.stacks.jbspa.radar import Radar, kalman
from qloom.stacks.jbspa.runs import Method
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario

_EPISODES = 100  # for each setting tried
_STRAIGHT = [(10 ** (n / 2),) for n in range(-2, 9)]  # m²/s³
_TURNING = list(itertools.product([0.1, 0.3, 1, 3, 10, 30], [1e-10, 1e-8, 1e-6, 1e-5, 3e-5, 1e-4]))


def tuned(
    name: str, scenario: Scenario, scenes: Scenes, seed: int
) -> tuple[Method, tuple[float, ...]]:
    """And its noise. It is tuned on the very scenes that it is evaluated on, with other noise."""
    if name == "true_myopic":
        noise = (scenario.process_noise_m2_s3,)
        return Method(kalman(*noise), known_turns=True), noise
    allocator = runs.round_robin if name == "round_robin" else runs.myopic
    trials = max(10, _EPISODES // len(scenes.starts))

    def error(noise: tuple[float, ...]) -> float:
        """`worst_rmse_m` alone, since the other figures take longer than the run."""
        rng = np.random.default_rng([seed, 1])
        radar = Radar(scenario, scenes.repeated(trials), kalman(*noise), rng)
        squares = [frame.squared_errors() for frame in radar.play(allocator)]
        means = np.reshape(squares, (scenario.frames, -1, trials, radar.shape[1])).mean(axis=2)
        return runs.mean_worst(scenario, means)

    best = min(_STRAIGHT if name == "cv_myopic" else _TURNING, key=error)
    return Method(kalman(*best), allocator), best

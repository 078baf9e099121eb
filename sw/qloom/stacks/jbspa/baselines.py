"""The methods that need no training, each with the process noise that suits the scenes best."""

import itertools

import numpy as np

from qloom.stacks.jbspa import runs
from qloom.stacks.jbspa.radar import Radar, kalman
from qloom.stacks.jbspa.runs import Method, Runs
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario

_EPISODES = 100  # for each setting tried
_LOST = 4  # a target's mean squared error over its bound, in the last frame
_STRAIGHT = [(10 ** (n / 2),) for n in range(-2, 9)]  # m²/s³
_TURNING = list(itertools.product([0.1, 0.3, 1, 3, 10, 30], [1e-10, 1e-8, 1e-6, 1e-5, 3e-5, 1e-4]))


def run(
    name: str, scenario: Scenario, scenes: Scenes, trials: int, seed: int
) -> tuple[Method, tuple[float, ...], Runs]:
    """The method, its noise and its runs. It is tuned on the same scenes, in other trials.

    Tuning is too short to see a rare lost track. If the runs lose one, the best setting with more
    process noise is tried too, so that an unlucky choice does not handicap a baseline.
    """
    if name == "true_myopic":
        method = Method(kalman(scenario.process_noise_m2_s3), known_turns=True)
        found = runs.run(scenario, scenes, method, trials, [seed])
        return method, (scenario.process_noise_m2_s3,), found
    allocator = runs.round_robin if name == "round_robin" else runs.myopic
    repeats = max(10, _EPISODES // len(scenes.starts))

    def error(noise: tuple[float, ...]) -> float:
        """`worst_rmse_m` alone, since the other figures take longer than the run."""
        rng = np.random.default_rng([seed, 1])
        radar = Radar(scenario, scenes.repeated(repeats), kalman(*noise), rng)
        squares = [frame.squared_errors() for frame in radar.play(allocator)]
        means = np.reshape(squares, (scenario.frames, -1, repeats, radar.shape[1])).mean(axis=2)
        return runs.mean_worst(scenario, means)

    ranked, tried = sorted(_STRAIGHT if name == "cv_myopic" else _TURNING, key=error), []
    while ranked:
        noise, method = ranked[0], Method(kalman(*ranked[0]), allocator)
        tried.append((method, noise, found := runs.run(scenario, scenes, method, trials, [seed])))
        lost = (found.square_m2[-1] > _LOST * found.bound_m2[-1]).any()
        ranked = [one for one in ranked if lost and one[0] > noise[0]]
    return min(tried, key=lambda one: runs.mean_worst(scenario, one[2].square_m2))

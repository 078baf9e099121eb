"""`qloom pursuit train`."""

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.findings import Findings, Picture
from qloom.stacks.pursuit import best, play, two_step
from qloom.stacks.pursuit.settings import Scenario, Training
from qloom_model.arrays import Array

_EPISODES = 2000  # to evaluate a table on


def run(scenario: Scenario, training: Training) -> tuple[dict[str, Array], Findings]:
    seed, curve = training.seed, list[tuple[int, float]]()
    paper, groups = two_step.run(scenario, np.random.default_rng(seed))
    moves = two_step.moves_on_core(scenario.radius, training.backend, seed)
    tables = {"two_step": paper, "two_step_core": np.r_[paper[: -len(moves)], moves]}
    methods = {
        name: play.play(scenario, False, play.greedy(table), _EPISODES, seed).metrics()
        for name, table in tables.items()
    }
    for episodes, table in best.learn(scenario, training.episodes, seed):
        methods["best"] = play.play(scenario, True, play.greedy(table), _EPISODES, seed).metrics()
        curve.append((episodes, methods["best"]["capture_steps"]))

    def pictures() -> list[Picture]:
        panels = (
            plots.Lines(title, x, "capture steps", {name: points}, ".-")
            for title, x, name, points in [
                ("While exploring", "group of 100 episodes", "two_step", (range(1, 11), groups)),
                ("The greedy policy", "episodes", "best", tuple(zip(*curve, strict=True))),
            ]
        )
        return [Picture("Learning", plots.draw(*panels))]

    curves = {"two_step": groups, "best": curve}
    return tables | {"best": table}, Findings(methods, pictures, curves=curves)

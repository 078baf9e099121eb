"""`qloom schedule train`."""

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.findings import Findings, Picture, raised
from qloom.stacks.scheduling import loop, table
from qloom.stacks.scheduling.settings import Scenario, Training
from qloom.stacks.scheduling.world import World
from qloom_model.arrays import Array


def run(scenario: Scenario, training: Training) -> tuple[dict[str, Array], Findings]:
    arrays, reports = table.learn(scenario, training)
    world, methods, curves = World.of(scenario), {}, {}
    for level, report in enumerate(reports):
        name, curve = f"learned, {arrays['limits_m'][level]:.4g} m", report.curve
        runs = loop.trials(world, table.scheduler(arrays, level), 1, training.seed)
        methods[name] = loop.metrics(world, runs)
        curves[name] = curve["updates"], np.divide(report["optimal_value"], curve["policy_value"])

    def pictures() -> list[Picture]:
        middle = arrays["q"][len(reports) // 2].argmax(axis=-1) + 1
        axes = "bin of the second range", "bin of the nearest"
        panels: list[plots.Panel] = [
            plots.Lines("Learning", "updates", "the optimum's cost ÷ the policy's", curves),
            plots.Shades("When the predicted error is least", *axes, middle[0], "sensors"),
            plots.Shades("When it is greatest", *axes, middle[-1], "sensors"),
        ]
        return [Picture("The table", plots.draw(*panels), "The maps are at the scenario's limit.")]

    return arrays, Findings(methods, pictures, flags=raised(methods, loop.FLAGS), curves=curves)

"""`qloom uav train`: each method over several seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from qloom.rl import networks
from qloom.stacks.uav import actors, flights, views
from qloom.stacks.uav.settings import Scenario, Training
from qloom.study import plots
from qloom.study.findings import Findings, Picture
from qloom.study.session import Session
from qloom_model.state import Array

_EPISODES = 50  # to choose among the seeds by


def run(
    scenario: Scenario, training: Training, session: Session
) -> tuple[dict[str, Array], Findings]:
    widths = [views.features(scenario), *[training.width] * training.depth, views.ACTIONS]
    arrays, methods, every = dict[str, Array](), {}, {}
    with networks.on_device(training.device, training.width) as device:
        for method in training.methods:
            modules = {}
            for name in (f"{method}_{n + 1}" for n in range(training.seeds)):
                torch.manual_seed(session.seed(name))
                modules[name] = module = actors.actor(method, widths).to(device)
                session.learn(name, actors.learner(method, module, scenario, training))
                act, seed = networks.caller(module), [training.seed, 1]
                every[name] = flights.fly(scenario, method, act, _EPISODES, seed).metrics()
            best = max(modules, key=lambda name: every[name]["reward"])
            arrays |= networks.arrays(method, modules[best])
            methods[method] = every[best]
    curves = {
        method: {
            figure: [session.curves[f"{method}_{n + 1}"][figure] for n in range(training.seeds)]
            for figure in ("reward", "te", "violations")
        }
        for method in training.methods
    }
    return arrays, Findings(
        methods, lambda: [learning(curves)], {"Every seed": every}, curves=curves
    )


def learning(curves: Mapping[str, Mapping[str, Sequence[Sequence[float]]]]) -> Picture:
    panels = []
    for figure, title in ("reward", "Reward"), ("te", "TE"), ("violations", "Violations"):
        series = {}
        for method, figures in curves.items():
            seeds = np.array(figures[figure], float)
            episodes = actors.EPISODES * (np.arange(seeds.shape[1]) + 1)
            series[method] = episodes, seeds.mean(axis=0), seeds.min(axis=0), seeds.max(axis=0)
        panels.append(plots.Lines(title, "training episodes", "", series))
    note = (
        "An episode's, while exploring: the mean over seeds, and their range. The reward stops at "
        "the first violation, and the other two cover every step."
    )
    return Picture("Learning", plots.draw(*panels), note)

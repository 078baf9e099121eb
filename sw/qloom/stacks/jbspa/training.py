"""`qloom jbspa train`: the predictor, and then each allocator on its predictions."""

import torch

from qloom.rl import networks
from qloom.rl.td3 import TD3, Recipe
from qloom.stacks.jbspa import best, ddpg, env, predictor, runs
from qloom.stacks.jbspa.radar import Tracker
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import GAMMAS, Scenario, Training
from qloom.study import plots
from qloom.study.findings import Findings
from qloom.study.session import Session
from qloom_model.state import Array

_EPISODES, _NOISE = 32, 0.2
_TRIALS = 20  # to judge a result by


def run(
    scenario: Scenario, training: Training, session: Session
) -> tuple[dict[str, Array], Findings]:
    with networks.on_device(training.device, training.width) as device:
        torch.manual_seed(session.seed("lstm"))
        lstm = predictor.Predictor().to(device)
        session.learn("lstm", predictor.Fitting(lstm, scenario, training.lstm_rounds))
        arrays, tracker = networks.arrays("lstm", lstm), predictor.tracker(lstm)
        allocators: dict[str, runs.Allocator] = {"lstm_myopic": runs.myopic}
        for name in training.methods:
            torch.manual_seed(session.seed(name))
            module = (
                best.network() if name == "best" else ddpg.Actor(scenario, training.width)
            ).to(device)
            if name == "best":
                session.learn(name, best.learner(module, scenario, tracker, training.best_rounds))
            else:
                session.learn(name, ddpg_learner(module, scenario, tracker, training, GAMMAS[name]))
            arrays |= networks.arrays(name, module)
            allocators[name] = (best if name == "best" else ddpg).allocator(networks.caller(module))
        scenes, seed = Scenes.listed(scenario), [training.seed]
        methods = {
            name: runs.run(scenario, scenes, runs.Method(tracker, one), _TRIALS, seed).metrics(
                scenario
            )
            for name, one in allocators.items()
        }
    return arrays, Findings(
        methods, lambda: [plots.learning(session.curves)], curves=session.curves
    )


def ddpg_learner(
    actor: torch.nn.Module, scenario: Scenario, tracker: Tracker, training: Training, gamma: float
) -> TD3:
    envs = env.Radars(scenario, tracker, ddpg.wishes, predictor.CHANGING)
    sizes = training.ddpg_rounds, _EPISODES, training.ddpg_updates
    recipe = Recipe(
        *sizes, gamma=gamma, rate=training.learning_rate, tau=training.tau, noise=_NOISE
    )
    return TD3(envs, actor, [training.width] * 2, recipe)

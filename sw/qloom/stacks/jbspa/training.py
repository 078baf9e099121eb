"""`qloom jbspa train`: the predictor, and then each allocator on its predictions."""

from functools import partial

from qloom.rl import networks
from qloom.stacks.common import plots
from qloom.stacks.common.findings import Findings
from qloom.stacks.common.session import Session, Trained
from qloom.stacks.jbspa import best, ddpg, predictor, runs
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import GAMMAS, Scenario, Training
from qloom_model.arrays import Array

_TRIALS = 100  # to evaluate a result on


def run(
    scenario: Scenario, training: Training, session: Session
) -> tuple[dict[str, Array], Findings]:
    with networks.on_device(training.device, session.seed("lstm")) as device:
        lstm = predictor.Predictor().to(device)
        learner = predictor.MaximumLikelihood(lstm, scenario, training.lstm_rounds)
        curves, method = session.learn("lstm", learner), runs.Method(predictor.tracker(lstm))
        found = _evaluate("lstm_myopic", scenario, method, training.seed)
    done = {"lstm": Trained(networks.arrays("lstm", lstm), curves, *found)}
    done |= session.each(training.methods, partial(_train, scenario, training, lstm.cpu()))
    arrays = {key: array for one in done.values() for key, array in one.arrays.items()}
    methods = {name.replace("lstm", "lstm_myopic"): one.metrics for name, one in done.items()}
    flags = [flag for one in done.values() for flag in one.flags]
    every = {name: one.curves for name, one in done.items()}
    return arrays, Findings(methods, lambda: [plots.learning(every)], flags=flags, curves=every)


def _train(
    scenario: Scenario, training: Training, lstm: predictor.Predictor, session: Session, name: str
) -> Trained:
    with networks.on_device(training.device, session.seed(name)) as device:
        tracker, evolved = predictor.tracker(lstm.to(device)), name == "best"
        module = (best.network() if evolved else ddpg.Actor(scenario, training.width)).to(device)
        learner = (
            best.learner(module, scenario, tracker, training.best_rounds)
            if evolved
            else ddpg.learner(module, scenario, tracker, training, GAMMAS[name])
        )
        curves = session.learn(name, learner)
        allocator = (best if evolved else ddpg).allocator(networks.caller(module))
        found = _evaluate(name, scenario, runs.Method(tracker, allocator), training.seed)
    return Trained(networks.arrays(name, module), curves, *found)


def _evaluate(
    name: str, scenario: Scenario, method: runs.Method, seed: int
) -> tuple[dict[str, float], list[str]]:
    found = runs.run(scenario, Scenes.listed(scenario), method, _TRIALS, [seed, 4])
    return found.metrics(scenario), list(runs.notes(scenario, {name: found}))

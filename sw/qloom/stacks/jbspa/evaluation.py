"""`qloom jbspa eval`."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from qloom.rl import networks
from qloom.stacks.common.findings import Claim, Findings, Picture
from qloom.stacks.common.policies import Policy
from qloom.stacks.jbspa import baselines, pictures, predictor, runs
from qloom.stacks.jbspa.methods import Split
from qloom.stacks.jbspa.radar import kalman
from qloom.stacks.jbspa.runs import Method, Runs
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import BASELINES, GAMMAS, LEARNED, METHODS, Evaluation, Scenario
from qloom.support.parallel import Pool

_SHOWN_ONCE = "beams", "standard_error_m"
_UNSEEN_TRIALS = 0.3  # of `trials`, for each unseen scene


def run(scenario: Scenario, evaluation: Evaluation, policy: Policy) -> Findings:
    with networks.on_device():
        return _run(scenario, evaluation, policy)


def _run(scenario: Scenario, evaluation: Evaluation, policy: Policy) -> Findings:
    seed, trials, learned = evaluation.seed, evaluation.trials, {}
    for name in (name for name in evaluation.methods if name not in BASELINES):
        lstm = predictor.tracker(
            policy.network("lstm"), seed if evaluation.prior == "sampled" else None
        )
        allocator = Split.of(name, scenario, policy).floating() if name in LEARNED else runs.myopic
        learned[name] = Method(lstm, allocator)
    suites = {"": (Scenes.listed(scenario), trials)}
    if evaluation.unseen:
        scenes = Scenes.random(scenario, evaluation.unseen, 1, np.random.default_rng([seed, 2]))
        suites["unseen_"] = scenes, max(2, round(_UNSEEN_TRIALS * trials))
    methods: dict[str, dict[str, float]] = {name: {} for name in evaluation.methods}
    tuning: dict[str, dict[str, float]] = {name: {} for name in methods if name in BASELINES}
    found, used, flags = {}, {}, list[str]()

    def evaluate(suite: str, name: str) -> tuple[Method, tuple[float, ...], Runs]:
        scenes, count = suites[suite]
        if name in BASELINES:
            return baselines.run(name, scenario, scenes, count, seed)
        return learned[name], (), runs.run(scenario, scenes, learned[name], count, [seed])

    tasks = {key: partial(evaluate, *key) for key in itertools.product(suites, methods)}
    for (suite, name), (method, noise, done) in Pool().all(tasks).items():
        if noise:
            tuning[name] |= dict(zip([f"{suite}m2_s3", f"{suite}rad2_s3"], noise, strict=False))
        metrics = done.metrics(scenario).items()
        methods[name] |= {
            suite + key: one for key, one in metrics if not suite or key not in _SHOWN_ONCE
        }
        flags += runs.notes(scenario, {name + suite.replace("unseen_", ", on the unseen,"): done})
        if not suite:
            found[name], used[name] = done, method
    tables = {"The rivals' process noise": tuning}
    if evaluation.methods != METHODS:
        return Findings(methods, lambda: pictures.closed_loop(scenario, found), flags=flags)

    # The paper's test of prediction: every target is lit in every frame.
    trackers = {name: used[f"{name}_myopic"].tracker for name in ("lstm", "cv")}
    trackers["cv, quiet"] = kalman(scenario.process_noise_m2_s3)
    predicted = {
        name: runs.run(scenario, suites[""][0], Method(tracker, None), trials, [seed])
        for name, tracker in trackers.items()
    }

    def drawn() -> Iterator[Picture]:
        yield from pictures.closed_loop(
            scenario, {n: found[n] for n in METHODS if n not in list(GAMMAS)[1:]}
        )
        yield pictures.discounts({name: found[name] for name in GAMMAS})
        yield pictures.prediction(scenario, predicted)

    claims = [*_claims(scenario, found), *_prediction_claims(scenario, predicted)]
    return Findings(methods, drawn, tables, claims, flags)


def _claims(scenario: Scenario, found: Mapping[str, Runs]) -> Iterator[Claim]:
    errors = {name: one.metrics(scenario)["worst_rmse_m"] for name, one in found.items()}
    for claim, name, baseline, max_ratio in [
        (
            "The LSTM with the exact solver is 10% below constant velocity",
            "lstm_myopic",
            "cv_myopic",
            0.9,
        ),
        ("DDPG on the LSTM is 10% below constant velocity", "ddpg", "cv_myopic", 0.9),
        ("DDPG is level with the exact solver on the LSTM", "ddpg", "lstm_myopic", 1.05),
        ("A γ of 0.99 does better than 0, by over 3%", "ddpg_0.99", "ddpg", 0.97),
    ]:
        measured = f"{errors[name]:.0f} m against {errors[baseline]:.0f} m"
        yield Claim(claim, errors[name] <= max_ratio * errors[baseline], measured)


def _prediction_claims(scenario: Scenario, predicted: Mapping[str, Runs]) -> Iterator[Claim]:
    wanted = {
        "turning": ("In a turn, the LSTM predicts better than the Kalman filter", "cv", 1),
        "straight": ("On a straight run it is level with the true model's", "cv, quiet", 1.1),
    }
    for kind, targets in pictures.kinds(scenario).items():
        claim, baseline, max_ratio = wanted[kind]
        ours, theirs = (
            predicted[name].prior_square_m2[scenario.judged, 0, targets].mean() ** 0.5
            for name in ("lstm", baseline)
        )
        yield Claim(claim, bool(ours <= max_ratio * theirs), f"{ours:.0f} m against {theirs:.0f} m")

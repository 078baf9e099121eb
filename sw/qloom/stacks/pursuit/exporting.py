"""`qloom pursuit export`: both tables in one bundle, which then chooses every sub-goal and move."""

import math
from pathlib import Path
from typing import Any

import qloom
from qloom.stacks.common.findings import Findings, Picture, beside
from qloom.stacks.common.policies import Policy
from qloom.stacks.pursuit import evaluation, play, two_step
from qloom.stacks.pursuit.settings import Export, Scenario
from qloom_model.arrays import Array

_ALLOWED = 0.05
_ANY_SIZE = 10**6  # block RAMs: as a learner, `best` outgrows every part that qloom knows
HOST = """Sub-goal states come first and move states follow, as `qloom.stacks.pursuit.states`
numbers them. Actions 0 to 4 are right, down, left, up and stay, in the state's own frame."""


def run(scenario: Scenario, settings: Export, policy: Policy, folder: Path) -> Findings:
    table = policy[settings.method]
    # `best` pays the distance to its sub-goal, and the paper's rewards are within ±10.
    farthest = math.hypot(scenario.width, scenario.height)
    rewards = (-farthest, 0) if settings.method == "best" else (-10, 10)
    learning: dict[str, Any] = {"learn": True, "gamma": two_step.GAMMA, "reward_range": rewards}
    learning["block_rams"] = _ANY_SIZE
    qloom.export(table, folder, name="pursuit", force=True, **(learning if settings.learn else {}))
    return closed_loop(scenario, settings, table, folder)


def closed_loop(scenario: Scenario, settings: Export, table: Array, bundle: Path) -> Findings:
    """The bundle's Verilog beside the table, in the same episodes."""
    acts = {"float": play.greedy(table), "rtl": qloom.load(bundle, "rtl").act}
    played = {
        name: play.play(scenario, settings.method == "best", act, settings.episodes, settings.seed)
        for name, act in acts.items()
    }
    methods = {name: one.metrics() for name, one in played.items()}
    check = beside(methods, "capture_steps", _ALLOWED)
    if played["rtl"].caught.mean() < 0.5:
        cause = "Most episodes have no capture: a poor table, or too low a step_limit."
        check = {"passed": False, "verdict": f"{check['verdict']} {cause}"}
    return Findings(
        methods,
        lambda: [
            Picture("An episode on the RTL", played["rtl"].animation(scenario)),
            evaluation.capture_cdf(played),
        ],
        flags=evaluation.unfinished(scenario, played),
        **check,
    )

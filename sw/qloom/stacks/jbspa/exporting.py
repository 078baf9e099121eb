"""`qloom jbspa export`: an allocator on the network engine, which then drives the tracker."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import qloom
from qloom.rl import networks
from qloom.stacks.common.findings import Findings, beside
from qloom.stacks.common.policies import Policy
from qloom.stacks.jbspa import pictures, predictor, runs
from qloom.stacks.jbspa.methods import Split
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Export, Scenario

_ALLOWED = 0.03
HOST = """The host keeps the tracker, whose LSTM is in `host.npz`. For `best`, it sends one target's
features at a time and turns the outputs into power, as `qloom.stacks.jbspa.best` does. For DDPG,
the outputs are each head's term of the trunk, and the host adds the rest from `heads/`."""
_SCENES = 40  # random ones to calibrate on, and as many trials of the scenario's own


def run(scenario: Scenario, settings: Export, policy: Policy, folder: Path) -> Findings:
    with networks.on_device():
        split, lstm = Split.of(settings.method, scenario, policy), policy.network("lstm")
        recorder = networks.Recorder(split.engine)
        method = runs.Method(predictor.tracker(lstm), split.around(recorder))
        seed = [settings.seed, 3]
        runs.run(scenario, Scenes.listed(scenario), method, _SCENES, seed)
        scenes = Scenes.random(scenario, _SCENES, 1, np.random.default_rng(seed))
        runs.run(scenario, scenes, method, 1, seed)
        export = partial(qloom.export, name="jbspa", force=True, seed=settings.seed)
        export(split.engine, folder, calibrate=recorder.rows(), weight_bits=settings.weight_bits)
        host: dict[str, Any] = split.host | {f"lstm/{key}": value for key, value in lstm.items()}
        np.savez(folder / "host.npz", **host)
        return closed_loop(scenario, settings, policy, folder)


def closed_loop(scenario: Scenario, settings: Export, policy: Policy, bundle: Path) -> Findings:
    """The bundle's Verilog beside the network, on the same noise."""
    split = Split.of(settings.method, scenario, policy)
    tracker = predictor.tracker(policy.network("lstm"))
    allocators = {"float": split.floating(), "rtl": split.around(qloom.load(bundle, "rtl").act)}
    scenes, seed = Scenes.listed(scenario), [settings.seed]
    found = {
        name: runs.run(scenario, scenes, runs.Method(tracker, one), settings.trials, seed)
        for name, one in allocators.items()
    }
    methods = {name: one.metrics(scenario) for name, one in found.items()}
    check, flags = beside(methods, "worst_rmse_m", _ALLOWED), list(runs.notes(scenario, found))
    return Findings(methods, lambda: pictures.closed_loop(scenario, found), flags=flags, **check)

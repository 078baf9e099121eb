"""`qloom schedule export`: the table as a bundle, which then schedules through the filter."""

import json
from pathlib import Path
from statistics import fmean

import qloom
from qloom.stacks.common import plots
from qloom.stacks.common.findings import Findings, Picture, beside, raised
from qloom.stacks.common.policies import Policy
from qloom.stacks.scheduling import loop, pictures, schedulers, table
from qloom.stacks.scheduling.settings import Export, Scenario
from qloom.stacks.scheduling.world import World
from qloom.support.stored import plain

_ALLOWED = 0.01
HOST = """The state's four parts are the index of a limit in `bins.json`, and the bins of a target's
predicted position bound, its nearest range and its second nearest, all in km. A bin is the number
of that part's edges which the value is at or above; null is infinity. Action n means the n + 1
nearest sensors."""


def run(scenario: Scenario, settings: Export, policy: Policy, folder: Path) -> Findings:
    qloom.export(policy["q"], folder, name="schedule", force=True)
    bins = {name: array for name, array in policy.arrays.items() if name != "q"}
    text = json.dumps(plain(bins), indent=1)
    (folder / "bins.json").write_text(text + "\n", encoding="utf-8")
    return closed_loop(scenario, settings, policy, folder)


def closed_loop(scenario: Scenario, settings: Export, policy: Policy, bundle: Path) -> Findings:
    """The bundle's Verilog beside the table, the exact solver and the constant policies."""
    world, act = World.of(scenario), qloom.load(bundle, "rtl").act
    limits = {f"{limit:.4g} m": level for level, limit in enumerate(policy["limits_m"])}
    families = {
        "rtl": {name: table.scheduler(policy, level, act) for name, level in limits.items()},
        "float": {name: table.scheduler(policy, level) for name, level in limits.items()},
        "least_energy": {
            name: schedulers.solver(policy["limits_m"][n]) for name, n in limits.items()
        },
        "constant": {str(n): schedulers.constant(n) for n in range(1, table.MAX_SENSORS + 1)},
    }
    runs = {
        (family, name): loop.trials(world, one, settings.trials, settings.seed)
        for family, members in families.items()
        for name, one in members.items()
    }
    rows = {key: loop.metrics(world, each) for key, each in runs.items()}

    def series(family: str, metric: str) -> list[float]:
        return [rows[family, name][metric] for name in families[family]]

    judged = "rmse_m", "energy"
    means = {one: {metric: fmean(series(one, metric)) for metric in judged} for one in families}
    checks = [beside(means, metric, _ALLOWED) for metric in judged]
    middle = list(limits)[table.level(policy, scenario)]

    def drawn() -> list[Picture]:
        shown = "rtl", "least_energy", "constant"
        panels = (
            plots.Lines(
                title,
                "energy a step",
                unit,
                {one: (series(one, "energy"), series(one, metric)) for one in names},
                "o-",
            )
            for title, metric, unit, names in [
                ("True error", "rmse_m", "position RMSE, m", shown),
                ("The bound", "bound_m", "m", shown),
                ("Bounds over the limit", "over_limit", "times a run", shown[:2]),
            ]
        )
        note = "Each point is a limit, or for the constant policies a number of sensors."
        return [
            Picture("Error against energy", plots.draw(*panels), note),
            pictures.animation(world, f"the RTL at {middle}", runs["rtl", middle][0]),
        ]

    methods = {family: rows[family, middle] for family in ("float", "rtl", "least_energy")}
    columns = "energy", "rmse_m", "bound_m", "over_limit"
    every = {", ".join(key): {name: row[name] for name in columns} for key, row in rows.items()}
    return Findings(
        methods,
        drawn,
        {"At each limit": every},
        flags=[*table.notes(policy, scenario), *raised(methods, loop.FLAGS)],
        passed=all(check["passed"] for check in checks),
        verdict="Over all limits, " + " ".join(check["verdict"] for check in checks),
    )

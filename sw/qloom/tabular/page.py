"""`report.html`: one self-contained page with the learning curves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from qloom.support import pages
from qloom.support.formatting import spelled
from qloom.tabular import plots
from qloom.tabular.results import Result, Run
from qloom_model.rules import RULES

_MOST_CURVES = 10  # in a plot: as many as there are colours
_MOST_ROWS, _MOST_STATES = 50, 500
_COMPARED = {
    "policy_value": "Mean policy value",
    "near_optimal_share": "Share of seeds that end within 1%",
    "settled_episodes": "Median episodes to stay within 1%",
}


def render(data: Mapping[str, Any], result: Result, groups: Mapping[str, Sequence[Run]]) -> str:
    """The page for a report, whose runs are grouped by their settings."""
    runs = [run for group in groups.values() for run in group]
    first = data.get("runs", [data])[0]["settings"]
    settings = first | {
        name: ", ".join(dict.fromkeys(spelled(getattr(run.settings, name)) for run in runs))
        for name in asdict(runs[0].settings)
    }
    if len(seeds := sorted({run.settings.seed for run in runs})) > 1:
        settings["seed"] = f"{seeds[0]} to {seeds[-1]}"
    curves = [plots.curves(dict(some)) for some in _evenly(list(groups.items()), _MOST_CURVES)]
    compared = []
    for some in _evenly(data["groups"], _MOST_ROWS) if len(runs) > len(groups) > 1 else ():
        panels = {
            title: {group["label"]: group["estimates"][name] for group in some}
            for name, title in _COMPARED.items()
            if name in some[0]["estimates"]
        }
        compared.append(plots.estimates(panels))
    rules = {RULES[run.settings.rule].summary for run in runs}
    near = [run.near_optimal or (run.exploring and run.exploring.near_optimal) for run in runs]
    return pages.fill(
        "tabular/report.html.j2",
        report=data,
        method=rules.pop() if len(rules) == 1 else "Learning rules",
        share_near=sum(map(bool, near)) / len(runs),
        result=result,
        runs=runs,
        settings=settings,
        curves=curves,
        compared=compared,
        most_states=_MOST_STATES,
    )


def _evenly(items: list[Any], most: int) -> list[list[Any]]:
    each = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[at : at + each] for at in range(0, len(items), each)]

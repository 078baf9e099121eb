"""`report.html`: one self-contained page with the learning curves."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from qloom import pages
from qloom.fields import spelled
from qloom.tabular import plots
from qloom.tabular.results import Result, Run

_MOST_CURVES = 10  # in a plot: as many as there are colours
_MOST_STATES = 500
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
    curves, compared = [], []
    for at in range(0, len(groups), _MOST_CURVES):
        some = slice(at, at + _MOST_CURVES)
        curves.append(plots.curves(dict(list(groups.items())[some])))
        if len(runs) > len(groups) > 1:
            rows = {group["label"]: group["estimates"] for group in data["groups"][some]}
            panels = {
                title: {label: row[name] for label, row in rows.items()}
                for name, title in _COMPARED.items()
                if name in data["groups"][0]["estimates"]
            }
            compared.append(plots.estimates(panels))
    return pages.fill(
        "tabular/report.html.j2",
        report=data,
        result=result,
        runs=runs,
        settings=settings,
        curves=curves,
        compared=compared,
        most_states=_MOST_STATES,
    )

"""`report.html`: one self-contained page with the learning curves."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from qloom.tabular.results import Run
from qloom.tabular.settings import spelled
from qloom_model.state import Array

_PANELS = {
    "policy_value": "Exact value of the greedy policy",
    "episode_return": "Return of a training episode",
    "episode_length": "Steps in a training episode",
}
_MOST_CURVES = 10  # as many as there are colours
_MOST_STATES = 500


def render(data: Mapping[str, Any], groups: Mapping[str, Sequence[Run]]) -> str:
    """The page for a report, whose runs are grouped by their settings."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qloom.tabular", "."), autoescape=True
    )
    templates.filters["spelled"] = spelled
    runs = [run for group in groups.values() for run in group]
    first = data.get("runs", [data])[0]["settings"]
    settings = first | {
        name: ", ".join(dict.fromkeys(spelled(getattr(run.settings, name)) for run in runs))
        for name in asdict(runs[0].settings)
    }
    if len(seeds := sorted({run.settings.seed for run in runs})) > 1:
        settings["seed"] = f"{seeds[0]} to {seeds[-1]}"
    curves = list(groups.items())
    plots = [
        _plot(dict(curves[at : at + _MOST_CURVES])) for at in range(0, len(curves), _MOST_CURVES)
    ]
    return templates.get_template("report.html.j2").render(
        report=data, runs=runs, settings=settings, plots=plots, most_states=_MOST_STATES
    )


def _plot(groups: Mapping[str, Sequence[Run]]) -> str:
    """The three panels as base64 SVG: each group's median, and the band from 10% to 90%."""
    figure = Figure(figsize=(12, 4.2))
    figure.subplots_adjust(left=0.06, right=0.99, top=0.92, bottom=0.27, wspace=0.22)
    panels = figure.subplots(1, len(_PANELS))
    optima, spans = set(), []
    for index, (label, runs) in enumerate(groups.items()):
        updates = np.median(_stacked(runs, "updates"), axis=0)
        for axes, name in zip(panels, _PANELS, strict=True):
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN
                low, middle, high = np.nanpercentile(_stacked(runs, name), [10, 50, 90], axis=0)
            axes.plot(updates, middle, f"C{index}.-", markersize=3, label=label)
            axes.fill_between(updates, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
        spans += [updates[0], updates[-1]]
        optima.add(runs[0].optimal_value)
    for index, value in enumerate(optima):
        panels[0].axhline(
            value, color="0.3", linestyle="--", linewidth=1, label=None if index else "optimum"
        )
    for axes, title in zip(panels, _PANELS.values(), strict=True):
        axes.set(
            title=title, xlabel="updates", xscale="log", xlim=(min(spans) / 1.3, max(spans) * 1.3)
        )
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.3)
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="lower center",
        ncols=4,
        frameon=False,
        fontsize=9,
    )
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qloom"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()


def _stacked(runs: Sequence[Run], name: str) -> Array:
    """(runs, points), with a run that ended early holding its last value."""
    series = [getattr(run.curve, name) for run in runs]
    longest = max(map(len, series))
    return np.array([points + points[-1:] * (longest - len(points)) for points in series], float)

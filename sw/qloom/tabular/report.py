"""A result as `report.json`, and the folder that holds it."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from qloom.mdp.encoding import Labels
from qloom.support import output
from qloom.support.formatting import spelled
from qloom.support.stored import plain
from qloom.tabular import intervals
from qloom.tabular.results import Result, Run
from qloom.tabular.settings import Settings
from qloom_model.arrays import Array

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Report:
    """A finished `train` or `sweep`. Each key of `report.json` is also an attribute."""

    data: dict[str, Any] = field(repr=False)  # the content of report.json
    q: Array = field(repr=False)  # (states, actions), or (runs, states, actions) for a sweep
    result: Result = field(repr=False)
    html: Callable[["Report"], str] = field(repr=False)  # makes report.html

    def __getattr__(self, key: str) -> Any:
        try:
            return self.__dict__["data"][key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        shown = "updates", "episodes", "policy_value", "optimal_value", "near_optimal"
        return f"Report({', '.join(f'{key}={self.data[key]}' for key in shown)})"

    def save(self, out: str | Path, force: bool = False) -> None:
        """Write `q.npy`, `report.json` and `report.html` into a new folder."""
        html = self.html(self)
        with output.folder(Path(out), force) as folder:
            np.save(folder / "q.npy", self.q)
            (folder / "report.json").write_text(json.dumps(self.data) + "\n", encoding="utf-8")
            (folder / "report.html").write_text(html, encoding="utf-8")


def of_run(result: Result, problem: Mapping[str, Any]) -> Report:
    """The report of `train`. `problem` holds the arguments that named the MDP."""
    (run,) = result.runs
    data = totals(result, "run", problem) | entry(result, run, problem)
    return Report(plain(data), run.q, result, _page)


def of_sweep(result: Result, problem: Mapping[str, Any]) -> Report:
    """The report of `sweep`. Its values are means over the runs."""
    groups = by_settings(result.runs)
    numbers, summaries = {run.settings: n for n, run in enumerate(result.runs)}, []
    for label, some in groups.items():
        best = max(some, key=lambda run: np.nan_to_num(run.policy_value, nan=-np.inf))
        about = {"label": label, "runs": len(some), "best_run": numbers[best.settings]}
        summaries.append(about | summary(some) | {"estimates": intervals.of_runs(some)})
    runs = [entry(result, run, problem) for run in result.runs]
    data = (
        totals(result, "sweep", problem)
        | summary(result.runs)
        | {"groups": summaries, "runs": runs}
    )
    return Report(plain(data), np.stack([run.q for run in result.runs]), result, _page)


def by_settings(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs that differ only in their seed, under a label of what sets them apart from the rest."""
    groups: dict[Settings, list[Run]] = defaultdict(list)
    for run in runs:
        groups[replace(run.settings, seed=0)].append(run)
    table = [asdict(settings) for settings in groups]
    varied = [name for name in table[0] if len({row[name] for row in table}) > 1] or ["rule"]
    labels = (", ".join(f"{name} {spelled(row[name])}" for name in varied) for row in table)
    return dict(zip(labels, groups.values(), strict=True))


def _page(report: Report) -> str:
    from qloom.tabular import page  # matplotlib is slow to load

    return page.render(report.data, report.result, by_settings(report.result.runs))


def totals(result: Result, kind: str, problem: Mapping[str, Any]) -> dict[str, Any]:
    """What every report begins with."""
    return {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "qloom_version": version("qloom"),
        "source": problem["source"],
        "states": result.states.stored(),
        "actions": result.actions.stored(),
        "seconds": result.seconds,
        "saturations": result.saturations,
    }


def entry(result: Result, run: Run, problem: Mapping[str, Any]) -> dict[str, Any]:
    """What a report says of one run."""
    return {
        **_work([run]),
        "policy": labelled_policy(run.policy, run.q != -np.inf, result.actions),
        "policy_value": run.policy_value,
        "sampled": _sampled(run.worth.returns),
        "optimal_value": run.optimal_value,
        "near_optimal": run.near_optimal,
        "advice": run.advice,
        **run.convergence,
        "q_format": run.q_format and asdict(run.q_format),
        "reward_range": run.worth.reward_range,
        "settings": {**problem, **asdict(run.settings)},
        "curve": vars(run.curve),
    }


def summary(runs: Sequence[Run]) -> dict[str, Any]:
    """What a report says of several runs."""
    known = runs[0].near_optimal is not None
    return {
        **_work(runs),
        "policy_value": np.mean([run.policy_value for run in runs]),
        "worst_policy_value": np.min([run.policy_value for run in runs]),
        "optimal_value": np.mean([run.optimal_value for run in runs]),
        "near_optimal": all(run.near_optimal for run in runs) if known else None,
        "near_optimal_runs": sum(bool(run.near_optimal) for run in runs) if known else None,
    }


def labelled_policy(policy: Array, allowed: Array, actions: Labels) -> list[Any]:
    """The label of each state's action, or None if it has no action."""
    labels = actions.labels(policy).astype(object)
    return list(np.where(allowed.any(axis=1), labels, np.array(None)).tolist())


def _sampled(returns: Array | None) -> dict[str, Any] | None:
    if returns is None:
        return None
    value, total = map(intervals.mean, returns.T)
    return {"episodes": len(returns), "policy_value": value, "episode_return": total}


def _work(runs: Sequence[Run]) -> dict[str, Any]:
    return {
        "updates": sum(run.updates for run in runs),
        "episodes": sum(run.episodes for run in runs),
        "cycles": round(sum(run.cycles or 0 for run in runs)) or None,
    }

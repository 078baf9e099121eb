"""`qloom pursuit eval`."""

from collections.abc import Iterator, Mapping

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.findings import Claim, Findings, Picture
from qloom.stacks.common.policies import Policy
from qloom.stacks.pursuit import play, two_step
from qloom.stacks.pursuit.game import Grid
from qloom.stacks.pursuit.play import ASSIGNMENTS, BY_CORNER, Assign, Rollouts
from qloom.stacks.pursuit.settings import METHODS, Evaluation, Scenario
from qloom_model.arrays import Array


def run(scenario: Scenario, evaluation: Evaluation, policy: Policy) -> Findings:
    grid = Grid.of(scenario)
    # Each method's table, and what assigns sub-goals if that table does not.
    configs: dict[str, tuple[str, Assign | None]] = {
        "two_step": ("two_step", None),
        "two_step_core": ("two_step_core", None),
        "fixed_any": (
            "two_step_core",
            lambda _, episodes: ASSIGNMENTS[episodes % len(ASSIGNMENTS)],
        ),
        "fixed_corner": ("two_step_core", lambda cells, _: np.tile(BY_CORNER, (len(cells), 1))),
        "min_max": ("two_step_core", lambda cells, _: play.min_max(grid, cells)),
        "min_max_best_moves": ("best", lambda cells, _: play.min_max(grid, cells)),
        "best": ("best", None),
    }
    played = {}
    for name in evaluation.methods:
        table, assign = configs[name]
        act, episodes = play.greedy(policy[table]), evaluation.episodes
        played[name] = play.play(scenario, table == "best", act, episodes, evaluation.seed, assign)
    runs = two_step.six_runs(scenario, evaluation.seed) if evaluation.methods == METHODS else {}
    return Findings(
        {name: one.metrics() for name, one in played.items()},
        lambda: _pictures(scenario, played, runs),
        claims=list(_claims(runs)) if runs else [],
        flags=unfinished(scenario, played),
        curves=runs,
    )


def unfinished(scenario: Scenario, played: Mapping[str, Rollouts]) -> list[str]:
    return [
        f"{name} had not caught the target after {scenario.max_steps} steps in {missed:,} "
        "episodes, which count as that long."
        for name, one in played.items()
        if (missed := (~one.caught).sum())
    ]


def capture_cdf(played: Mapping[str, Rollouts]) -> Picture:
    steps = np.arange(max(np.quantile(one.steps, 0.98) for one in played.values()) + 1)
    series = {
        name: (
            steps,
            np.searchsorted(np.sort(one.steps[one.caught]), steps, "right") / len(one.steps),
        )
        for name, one in played.items()
    }
    return Picture("Time to capture", plots.draw(plots.Lines("", "steps", "share caught", series)))


def _claims(runs: Mapping[str, Array]) -> Iterator[Claim]:
    ours = runs["two_step"]
    first, last = ours[:, 0].mean(), ours[:, -1].mean()
    measured = f"{first:.1f} steps in the first group and {last:.1f} in the last"
    yield Claim("Two steps get faster as they learn", bool(last < first), measured)
    for name, fixed in (("fixed_any", "any fixed sub-goals"), ("fixed_corner", "well fixed ones")):
        wins = (ours.mean(axis=1) < runs[name].mean(axis=1)).sum()
        measured = f"in {wins} of 6 runs; {ours.mean():.1f} steps against {runs[name].mean():.1f}"
        yield Claim(f"Two steps are faster than {fixed}", wins == two_step.RUNS, measured)


def _pictures(
    scenario: Scenario, played: Mapping[str, Rollouts], runs: Mapping[str, Array]
) -> Iterator[Picture]:
    name = list(played)[-1]
    yield Picture(f"An episode of {name}", played[name].animation(scenario))
    yield capture_cdf(played)
    if runs:
        groups = range(1, two_step.GROUPS + 1)
        panels = (
            plots.Lines(
                f"Run {n + 1}",
                "group of 100 episodes",
                "capture steps",
                {name: (groups, steps[n]) for name, steps in runs.items()},
                ".-",
            )
            for n in range(two_step.RUNS)
        )
        note = "Each starts from zeroed tables, and explores throughout."
        yield Picture("The paper's six runs", plots.draw(*panels, height=2.8), note)

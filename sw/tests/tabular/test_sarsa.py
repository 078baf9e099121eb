"""What SARSA learns, and what the report says of it. test_sequential.py checks its steps."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import qloom
from qloom.mdp import solver
from qloom.mdp.mdp import MDP
from qloom.tabular import batches, exploring

CLIFF = "gym:CliffWalking-v1"
START, GOAL = 36, 47
EDGE = set(range(25, 35))  # the cells from which one step falls off the cliff
TEXTBOOK = {"epsilon": 0.1, "gamma": 1, "exploring_starts": False, "step_limit": 10_000}


def route(policy):
    """Which way the greedy policy goes."""
    cells = [START]
    while cells[-1] != GOAL:
        row, column = np.add(
            divmod(cells[-1], 12), [(-1, 0), (0, 1), (1, 0), (0, -1)][policy[cells[-1]]]
        )
        cell = 12 * np.clip(row, 0, 3) + np.clip(column, 0, 11)
        if cell in cells or START < cell < GOAL:
            return "never arrives"
        cells.append(cell)
    return {0: "safe", len(EDGE): "edge"}.get(len(EDGE.intersection(cells)), "between")


def by_rule(report, rule):
    return [run for run in report.runs if run["settings"]["rule"] == rule]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"actors": 16},
        {"alpha": (0.5, 0.01), "episodes": 2000, **TEXTBOOK},
        {"alpha": (0.5, 0.01), "episodes": 2000, "backend": "float", **TEXTBOOK},
    ],
    ids=["defaults", "actors", "textbook", "float"],
)
def test_sarsa_takes_the_safe_path_and_q_learning_the_edge(settings):
    report = qloom.sweep(CLIFF, rule=["q", "sarsa"], seeds=5, curve_points=1, **settings)
    assert [group["label"] for group in report.groups] == ["rule q", "rule sarsa"]
    assert [route(run["policy"]) for run in report.runs] == 5 * ["edge"] + 5 * ["safe"]


def test_at_the_textbooks_constant_step_size_sarsa_earns_more_while_it_learns():
    """At α = 0.5 the last few steps decide the greedy policy, so some seeds end on a worse one."""
    report = qloom.sweep(CLIFF, rule=["q", "sarsa"], seeds=20, alpha=0.5, episodes=500, **TEXTBOOK)
    q, sarsa = by_rule(report, "q"), by_rule(report, "sarsa")
    assert {route(run["policy"]) for run in q} == {"edge"}
    routes = [route(run["policy"]) for run in sarsa]
    assert "edge" not in routes
    assert routes.count("safe") > len(routes) / 2
    q_return, sarsa_return = (
        np.mean([run["curve"]["episode_return"][-1] for run in runs]) for runs in (q, sarsa)
    )
    assert sarsa_return > q_return + 10


@pytest.mark.parametrize("source", ["jamming", "gym:FrozenLake-v1", "gym:Taxi-v4"])
def test_defaults_are_near_the_optimum_with_exploration_and_without(source):
    (group,) = qloom.sweep(source, rule="sarsa", seeds=3, curve_points=1).groups
    assert group["near_optimal_runs"] == group["exploring"]["near_optimal_runs"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_the_exploring_optimum_is_the_best_of_all_policies(random_mdp, seed):
    mdp = random_mdp(seed, states=4)
    policies = itertools.product(*map(np.flatnonzero, mdp.allowed))
    values = [exploring.evaluate(mdp, np.array(policy), 0.9, 0.6) for policy in policies]
    best = exploring.solve(mdp, solver.solve(mdp), 0.6)
    assert best.value == pytest.approx(solver.from_start(mdp, np.max(values, axis=0)))


@pytest.mark.parametrize("actors", [None, 8])
def test_sarsa_learns_the_values_of_the_exploring_optimum(random_mdp, actors):
    mdp = random_mdp(1)
    q = qloom.train(mdp, rule="sarsa", epsilon=0.6, actors=actors, curve_points=1).q
    optimum = solver.solve(mdp)
    assert q == pytest.approx(exploring.solve(mdp, optimum, 0.6).q, abs=0.05)
    assert q != pytest.approx(optimum.q, abs=0.5)


def test_the_format_holds_what_exploring_costs():
    costly = MDP.from_outcomes("costly", 1, 2, [(0, 0, 0, 1, 0, 0), (0, 1, 0, 1, -1, 0)], [1], 0.99)
    report = qloom.train(costly, rule="sarsa", epsilon=1, updates=1_000_000)
    assert report.saturations == 0
    assert report.q[0] == pytest.approx([-49.5, -50.5], abs=1)


def test_the_safe_path_is_reported_as_a_success(cli):
    status, printed, _ = cli("train", CLIFF, "--rule", "sarsa", "--out", "run")
    assert status == 0
    assert "exploring with ε = 0.05" in printed
    for text in printed, Path("run/report.html").read_text("utf-8"):
        assert "within 1%" in text
        assert "not within" not in text.lower()
        assert "use the rule q" in text
    assert "verdict far" not in text


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"updates": 2000}, "give more updates"), ({"epsilon": (1, 0.05)}, "give a constant one")],
)
def test_a_run_that_misses_its_own_aim_is_told_why(settings, advice):
    report = qloom.train(CLIFF, rule="sarsa", curve_points=1, **settings)
    assert not report.exploring["near_optimal"]
    assert advice in report.advice


@pytest.mark.parametrize("settings", [{"rule": "q"}, {"rule": "sarsa", "epsilon": (1, 0)}])
def test_other_runs_aim_at_the_plain_optimum(settings):
    assert qloom.train("jamming", updates=1000, **settings).exploring is None


def test_a_resumed_sweep_still_judges_its_earlier_runs(monkeypatch, tmp_path):
    settings = {"rule": ["sarsa", "q"], "seeds": 2, "updates": 1000, "workers": 1}
    train = batches.train

    def stopping_at(rule):
        def watched(problem, runs, *rest):
            if runs[0].rule == rule:
                raise InterruptedError
            return train(problem, runs, *rest)

        return watched

    unbroken = qloom.sweep("jamming", **settings)
    monkeypatch.setattr(batches, "train", stopping_at("q"))
    with pytest.raises((InterruptedError, qloom.QloomError)):
        qloom.sweep("jamming", tmp_path / "sweep", **settings)
    monkeypatch.setattr(batches, "train", stopping_at("sarsa"))
    resumed = qloom.sweep("jamming", tmp_path / "sweep", **settings)
    assert unbroken.groups[0]["exploring"]
    assert resumed.groups[0]["exploring"] == unbroken.groups[0]["exploring"]

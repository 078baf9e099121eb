import itertools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

import qloom
from qloom.rl import networks
from qloom.stacks import jbspa
from qloom.stacks.common import policies
from qloom.stacks.jbspa import Scenario, allocation, ddpg, env, exporting, predictor, runs
from qloom.stacks.jbspa.allocation import Limits
from qloom.stacks.jbspa.methods import Split
from qloom.stacks.jbspa.radar import AGILE, Radar, kalman
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Export

LIMITS = [
    {},
    {"beams": 3, "max_power": 0.4},
    {"min_power": 0.3},
    {"min_power": 0.25, "max_power": 0.25},
    {"min_power": 0},
    {"beams": 1},
]


def under_way(scenario, count, frames=6):
    rng = np.random.default_rng(1)
    radar = Radar(scenario, Scenes.random(scenario, count, 0, rng), kalman(*AGILE), rng)
    for _ in range(frames):
        radar.predict()
        radar.look(rng.normal(size=radar.shape))
    radar.predict()
    return radar


def check_feasible(power, limits):
    lit = power[power > 0]
    assert power.sum() == pytest.approx(1, abs=1e-9)
    assert len(lit) <= limits.max_beams
    assert limits.low <= lit.min() <= lit.max() <= limits.high
    assert (power >= 0).all()


@given(st.sampled_from(LIMITS), arrays(float, 8, elements=st.floats() | st.floats(0, 1)))
def test_any_request_becomes_feasible_and_feasible_shares_stay(keys, wanted):
    limits = Limits.of(Scenario(**keys))
    (power,) = allocation.project(wanted[None], *limits)
    check_feasible(power, limits)
    assert allocation.project(power[None], *limits)[0] == pytest.approx(power, abs=1e-8)


def test_the_measurement_model_has_its_stated_errors():
    scenario = Scenario(targets=[{"x_km": 141.4, "y_km": 0}], first_error_m=1e4, interval_s=0.01)
    radar = Radar(
        scenario, Scenes.listed(scenario).repeated(4000), kalman(0.1), np.random.default_rng(0)
    )
    radar.belief.mean[:] = radar.truth
    radar.predict()
    radar.illuminate(np.full(4000, 0.5))  # an SNR of 50, so k = 10
    errors = (radar.belief.mean - radar.truth).std(axis=0)
    assert errors[::2] == pytest.approx([3e8 / 4e7, 141_400 * np.radians(1) / 16], rel=0.04)
    assert radar.belief.covariance[0, 1, 1] == pytest.approx(1 / (1 / 100 + 1 / 15**2), rel=1e-3)


@pytest.mark.parametrize("bound", ["position", "state"])
def test_a_curve_is_the_filters_own_bound(bound):
    radar = under_way(Scenario(bound=bound), 3)
    radar.belief.mean[:, :4] = radar.truth
    curves, power = radar.curves(), radar.look(np.random.default_rng(0).normal(size=radar.shape))
    found = [
        allocation.bound(*pair)[0]
        for pair in zip(curves.reshape(-1, 7), power.ravel(), strict=True)
    ]
    assert found == pytest.approx(radar.bounds().ravel(), rel=1e-8)


def searched(curves, limits):
    """The least worst bound, by SLSQP on every set of lit targets."""
    for count in range(limits.min_beams, limits.max_beams + 1):
        for lit in map(list, itertools.combinations(range(len(curves)), count)):

            def logs(power, lit=lit):
                return np.log(
                    [allocation.bound(*pair)[0] for pair in zip(curves[lit], power, strict=True)]
                )

            even = np.full(count, 1 / count)
            found = minimize(
                lambda x: x[-1],
                np.r_[even, logs(even).max()],
                bounds=[limits[2:]] * count + [(None, None)],
                constraints=[
                    {"type": "eq", "fun": lambda x: x[:-1].sum() - 1},
                    {"type": "ineq", "fun": lambda x, logs=logs: x[-1] - logs(x[:-1])},
                ],
                tol=1e-12,
            )
            yield max([np.exp(logs(found.x[:-1]).max()), *np.delete(curves[:, 0], lit)])


@pytest.mark.parametrize("keys", LIMITS)
def test_the_solver_is_as_good_as_a_search_of_every_subset(keys):
    radar = under_way(Scenario(targets=Scenario().targets[3:], **keys), 4)
    for curves, power in zip(radar.curves(), runs.myopic(radar), strict=True):
        check_feasible(power, radar.limits)
        worst = max(allocation.bound(*pair)[0] for pair in zip(curves, power, strict=True))
        assert worst == pytest.approx(min(searched(curves, radar.limits)), rel=1e-6)


def test_the_heads_choose_the_number_the_targets_and_the_power():
    actions = np.r_[
        [0, 0, 1, 0, 0], [0.3, 0, 0.2, 0, 0, 0, 0.1, 0], np.log([1, 9, 2, 9, 9, 9, 4, 9])
    ]
    (power,) = ddpg.decode(under_way(Scenario(), 1), actions[None])
    assert power == pytest.approx([0.2, 0, 0.3, 0, 0, 0, 0.5, 0])


@pytest.mark.parametrize("rcs", ["constant", "fluctuating"])
@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checker_and_a_dark_target_stays_finite(rcs):
    check_env(gymnasium.make("qloom/Radar-v0", rcs=rcs).unwrapped, skip_render_check=True)
    world, terminated = env.RadarEnv(rcs=rcs, frames=300), False
    world.reset(seed=0)
    while not terminated:
        obs, reward, terminated, _, info = world.step(np.r_[1, 1, -np.ones(6)])
        assert obs in world.observation_space
        assert info["power"][:3].tolist() == [0.5, 0.5, 0]
    assert reward == -20
    with pytest.raises(qloom.QloomError, match="under way"):
        world.step(np.ones(8))


def test_a_fluctuating_reflection_has_a_unit_mean_and_is_predicted_without_bias():
    radar = under_way(Scenario(rcs="fluctuating"), 500)
    assert (radar.gain.mean(), radar.expected_gain.mean()) == pytest.approx((1, 1), abs=0.04)
    assert np.polyfit(radar.expected_gain, radar.gain, 1)[0] == pytest.approx(1, abs=0.05)


def test_the_lstm_keeps_a_dark_target_finite_and_the_report_says_so():
    scenario, lstm = Scenario(frames=200), policies.load(jbspa.STACK, None).network("lstm")
    method = runs.Method(predictor.tracker(lstm), lambda radar: np.tile(np.arange(8) < 6, (2, 1)))
    found = runs.run(scenario, Scenes.listed(scenario), method, 2, [0])
    assert np.isfinite(list(found.metrics(scenario).values())).all()
    assert next(runs.notes(scenario, {"it": found})) == "it never lit these targets: 6, 7, 8."


def over_seeds(**keys):
    """Each method's metrics, as arrays over five seeds."""
    found = [jbspa.evaluate(seed=seed, **keys)["methods"] for seed in range(5)]
    return {
        name: {metric: np.array([one[name][metric] for one in found]) for metric in row}
        for name, row in found[0].items()
    }


def ratio(found, ours, theirs, metric="worst_rmse_m"):
    """On the same trials, and the median over the seeds, so that no one seed decides."""
    return np.median(found[ours][metric] / found[theirs][metric])


def test_the_shipped_policy_meets_its_figures_over_several_seeds():
    names = ["cv_myopic", "turn_myopic", "true_myopic", "lstm_myopic", "best"]
    found = over_seeds(methods=names, unseen=0)
    assert ratio(found, "true_myopic", "best") < 1
    assert ratio(found, "best", "lstm_myopic") < 1
    assert ratio(found, "best", "turn_myopic") < 1
    assert ratio(found, "lstm_myopic", "cv_myopic") < 0.75
    assert ratio(found, "turn_myopic", "cv_myopic") < 0.55
    assert np.median(found["cv_myopic"]["worst_rmse_m"]) < 245
    assert found["true_myopic"]["nees"].mean() == pytest.approx(1, abs=0.05)


def test_a_baseline_whose_tuning_loses_a_track_gets_more_process_noise():
    report = jbspa.evaluate(methods="turn_myopic", unseen=0, seed=10)  # 899 m as first tuned
    assert report["methods"]["turn_myopic"]["worst_rmse_m"] < 150


def test_the_page_has_every_picture(cli):
    assert cli("jbspa", "eval", "--trials", 2, "--unseen", 0, "--out", "found")[0] == 0
    assert Path("found/report.html").read_text().count("<img") == 6


@pytest.mark.parametrize(
    "keys",
    [
        {"unseen": 3},
        {"rcs": "fluctuating"},
        {"prior": "sampled"},
        {"targets": Scenario().targets[:3], "beams": 2},
    ],
)
def test_it_holds_its_lead_elsewhere(keys):
    found = over_seeds(methods=["cv_myopic", "best"], trials=40, **{"unseen": 0} | keys)
    metric = "unseen_worst_rmse_m" if "unseen" in keys else "worst_rmse_m"
    assert ratio(found, "best", "cv_myopic", metric) < 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("max_power=0.1", "up to 5 beams cannot share the power between min_power"),
        ("min_power=0.6 max_power=0.7", "cannot share"),
        ("frames=10", "judged_from is past"),
        ("beams=4", "ddpg was trained with beams = 5"),
        ("targets=[{x_km=90,y_km=0}]", "the number of targets = 8, and this scenario has 1"),
        ("interval_s=1", "lstm was trained with interval_s"),
    ],
)
def test_impossible_limits_and_other_scenarios_are_refused(cli, change, message):
    status, _, error = cli("jbspa", "eval", *(f"--set={one}" for one in change.split()))
    assert (status, message in error) == (2, True), error


@pytest.mark.parametrize("method", ["best", "ddpg"])
def test_the_rtl_drives_the_tracker(cli, method):
    _, report, _ = cli(
        "jbspa", "export", "--method", method, "--trials", 20, "--out", "b", "--json"
    )
    floating, rtl = (row["worst_bound_m"] for row in report["methods"].values())
    assert report["passed"]
    assert rtl == pytest.approx(floating, rel=0.01)
    assert ("heads/third.weight" in np.load("b/host.npz")) == (method == "ddpg")
    assert "host.npz" in qloom.load("b").manifest.files


def test_another_network_fails_the_check(tmp_path):
    policy = policies.load(jbspa.STACK, None)
    network = Split.of("best", Scenario(), policy).engine
    with torch.no_grad():
        network[-1].weight *= -1
    rows = np.random.default_rng(0).uniform(
        -3, 3, (999, networks.widths(policy.network("best"))[0])
    )
    qloom.export(network, tmp_path / "b", name="jbspa", calibrate=rows, weight_bits=16)
    assert not exporting.closed_loop(Scenario(), Export(trials=4), policy, tmp_path / "b").passed

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test
from scipy.optimize import least_squares

import qloom
from qloom.stacks import uav
from qloom.stacks.uav import Scenario, actors, flights, handover, repair, views
from qloom.stacks.uav.env import Fleets, UavEnv
from qloom.stacks.uav.settings import Handover
from qloom.stacks.uav.sky import Sky
from qloom.study import policies


def staged(places, targets, jams, **keys):
    """One episode whose next step finds the targets just there."""
    scenario = Scenario(uavs=len(places), targets=len(targets), **keys)
    sky = Sky(scenario, 1, np.random.default_rng(0))
    sky.places[0], sky._coming[0], sky.predicted[0], sky.jams[0] = places, targets, targets, jams
    return sky


def stay(sky, active):
    return sky.step(np.zeros_like(sky.places), np.array([active]))


@pytest.mark.parametrize("jams", [False, True])
def test_the_bound_is_what_a_maximum_likelihood_estimator_reaches(jams):
    places, target = np.array([(0, 0), (3, -1), (-1, 4.0)]), np.array([2, 2.0])
    factors = {"range_factor": 1e6, "bearing_factor": 4e6, "passive_factor": 1e5, "prior_km": 1000}
    bound = stay(staged(places, [target], [jams], **factors), [not jams] * 3).bound_km2[0]

    def seen(at):
        dx, dy = (at - places).T
        return np.arctan2(dy, dx) if jams else np.r_[np.hypot(dx, dy), np.arctan2(dy, dx)]

    ranges = np.linalg.norm(target - places, axis=1)
    errors = ranges / 1e5**0.5 if jams else np.r_[ranges**2 / 1e3, ranges**2 / 2e3]
    looks = np.random.default_rng(0).normal(seen(target), errors, (1500, len(errors)))
    found = [
        least_squares(lambda at, z=z: (seen(at) - z) / errors, target, method="lm").x for z in looks
    ]
    assert np.square(found - target).sum(axis=1).mean() == pytest.approx(bound, rel=0.08)


def test_the_difference_reward_is_what_the_team_would_lose_without_one():
    places = np.array([(0, 0.5), (3, 0), (9, 9), (5, 1.0)])
    world = [(0, 0), (4, 4)], [False, True]
    active = np.array([True, False, True, False])
    whole = stay(staged(places, *world), active)
    shared = 2 - 3 * np.log10(whole.bound_km2[0])
    for one in range(4):
        rest = stay(staged(np.delete(places, one, 0), *world), np.delete(active, one))
        assert whole.rewards[0, one] == pytest.approx(
            2 * shared - 2 + 3 * np.log10(rest.bound_km2[0])
        )


@pytest.mark.parametrize(
    ("places", "active"),
    [
        ([(1, 1), (-3, -3)], [False] * 2),
        ([(1, 0), (0, 1)], [True] * 2),
        ([(0, 0), (0, 0)], [False] * 2),
    ],
    ids=["collinear", "wrong mode", "on the target"],
)
def test_a_singular_geometry_is_finite_and_flagged(places, active):
    found = stay(staged(places, [(0, 0)], [True]), active)
    assert found.singular[0] == 1
    assert 0.9 < found.bound_km2[0] <= 2
    assert np.isfinite(found.rewards).all()


@given(st.floats(0, 7), st.floats(0.4, 30))
def test_one_passive_radar_leaves_exactly_the_prior(angle, distance):
    place = distance * np.array([np.cos(angle), np.sin(angle)])
    found = stay(staged([place], [(0, 0)], [True], prior_km=1000), [False])
    assert found.bound_km2[0] == pytest.approx(1e6)


def test_a_uav_is_left_room_to_stay():
    sky = staged([(-1.01, 0), (1.01, 0), (0, 0)], [(9, 9)], [False], apart_km=1)
    active = np.ones((1, 3), bool)
    moves = repair.repair(sky, -sky.places, active, 0, np.random.default_rng(0))[0]
    assert not sky.step(moves, active).offenders.any()


def test_offenders_pay_and_a_long_move_is_shortened():
    sky = staged([(0.55, 0), (5, 5), (5, 5.205), (9, 9)], [(0, 0)], [False])
    found = sky.step(np.array([[(-9, 0), (0, 1), (0, 0), (3, 4.0)]]), np.ones((1, 4), bool))
    assert found.offenders[0].tolist() == [True, True, True, False]
    assert (found.rewards[0] < -4900).tolist() == [True, True, True, False]
    assert sky.places[0, 3] == pytest.approx([9.12, 9.16])


@given(st.integers(0, 10**6), st.sampled_from([0, repair.ROUNDS]))
def test_a_repair_is_safe_whenever_any_move_is_and_the_nearest_without_annealing(seed, rounds):
    rng = np.random.default_rng(seed)
    sky = staged([(0, 0)], rng.normal(0, 0.45, (3, 2)), [False, True, False])
    wish = rng.uniform(-0.14, 0.14, (1, 1, 2))
    grid = np.mgrid[-0.2:0.2:81j, -0.2:0.2:81j].T.reshape(-1, 2)
    ((move,),), _, (cornered,) = repair.repair(sky, wish, np.ones((1, 1), bool), rounds, rng)

    def clearance(moves):
        return np.linalg.norm(moves[:, None] - sky.predicted[0], axis=2).min(axis=1) - 0.46

    grid = grid[np.linalg.norm(grid, axis=1) <= 0.2]
    safe = grid[clearance(grid) > 1e-6]
    assert np.linalg.norm(move) <= 0.2 + 1e-12
    assert (clearance(move[None]) < 0) == cornered
    assert not (cornered and len(safe))
    if len(safe) and not rounds:
        assert np.linalg.norm(move - wish) <= np.linalg.norm(safe - wish[0], axis=1).min() + 1e-6


def test_uavs_that_want_one_place_are_kept_apart_and_a_cornered_one_flees():
    sky = staged([(0.1, 0), (-0.1, 0), (0, 0.1), (7.05, 7)], [(7, 7)], [False], apart_km=0.05)
    active, rng = np.ones((1, 4), bool), np.random.default_rng(0)
    moves, changed, cornered = repair.repair(sky, -sky.places, active, repair.ROUNDS, rng)
    assert (changed[0], cornered[0]) == (3, 1)
    assert sky.step(moves, active).offenders[0].tolist() == [False, False, False, True]
    assert moves[0, 3] == pytest.approx([0.2, 0])


def test_annealing_finds_a_better_place_than_the_nearest_safe_one():
    def bound(rounds, seed):
        sky, passive = staged([(0.5, 0), (1, 0.05)], [(0, 0)], [True]), np.zeros((1, 2), bool)
        wish = np.array([[(-0.2, 0), (0, 0.0)]])
        return sky.step(
            repair.repair(sky, wish, passive, rounds, np.random.default_rng(seed))[0], passive
        )

    assert (
        max(bound(repair.ROUNDS, seed).bound_km2 for seed in range(9)) < bound(0, 0).bound_km2 / 2
    )


def test_views_and_actions_turn_with_the_world():
    rng, turn = np.random.default_rng(0), np.array([[0.6, 0.8], [-0.8, 0.6]])
    places, targets, jams = rng.normal(size=(5, 2)), rng.normal(size=(2, 2)), [True, False]
    actions, found = rng.normal(size=(1, 5, 3)), []
    for frame in np.eye(2), turn:
        sky = staged(places @ frame + 3, targets @ frame + 3, jams)
        eyes = views.Views(sky.scenario)
        found.append((eyes.observations(sky), eyes.meant(actions)[0] @ frame.T))
    assert found[0][0] == pytest.approx(found[1][0], abs=1e-5)
    assert found[0][1] == pytest.approx(found[1][1])
    ahead = targets[0] - places[2]
    move = eyes.meant(np.tile([1.0, 0, 0], (1, 5, 1)))[0][0, 2] @ turn.T
    assert move == pytest.approx(0.2 * ahead / np.linalg.norm(ahead))


@pytest.mark.parametrize(
    "keys", [{}, {"uavs": 1, "targets": 4}, {"uavs": 15, "targets": 2, "repaired": True}]
)
@pytest.mark.filterwarnings("error")
def test_the_environment_passes_pettingzoos_tests(keys):
    parallel_api_test(env := UavEnv(steps=60, **keys), 100)
    parallel_seed_test(lambda: UavEnv(**keys), 20)
    seen, _ = env.reset(seed=1)
    assert all(seen[name] in env.observation_space(name) for name in env.agents)
    with pytest.raises(qloom.QloomError, match="finite"):
        env.step({name: np.full(3, np.nan) for name in env.agents})


def test_every_method_meets_the_same_targets():
    ends = []
    for annealing in None, repair.ROUNDS:
        fleets = Fleets(Scenario(), annealing)
        fleets.reset(3, np.random.default_rng(4))
        for _ in range(120):
            fleets.step(np.ones((3, 6, 3)) * (1, 0, 1))
        ends.append(fleets.sky.targets)
    assert fleets.sums["repairs"].any()
    assert (ends[0] == ends[1]).all()


def test_the_shipped_policy_meets_its_figures(cli):
    _, report, _ = cli("uav", "eval", "--episodes", 200, "--out", "found", "--json")
    ours, scripted = (report["methods"][name] for name in ("mappo_sa", "scripted"))
    assert ours["violations"] == scripted["violations"] == 0
    assert ours["crlb_geomean"] < 0.5 * scripted["crlb_geomean"]
    assert Path("found/report.html").read_text().count("<img") == 4


def test_the_rtl_flies_the_team_and_another_network_fails_the_check(cli):
    _, report, _ = cli("uav", "export", "--episodes", 4, "--out", "bundle", "--json")
    assert (report["passed"], report["methods"]["rtl"]["violations"]) == (True, 0)
    policy = policies.load(uav.STACK, None)
    actor = actors.trained("mappo_sa", policy.network("mappo_sa"))
    with torch.no_grad():
        actor[-1].weight[2] *= -1
    rows = np.random.default_rng(0).uniform(-4, 4, (999, views.features(Scenario())))
    qloom.export(actor, "other", name="uav", calibrate=rows, engine="bundle", lossy=True)
    assert not handover.closed_loop(Scenario(), Handover(episodes=2), policy, Path("other")).passed


def test_scripts_fly_any_team():
    found = flights.fly(Scenario(uavs=9, targets=2, steps=150), "scripted", None, 3, [0])
    places, _, targets, _ = (part[-1] for part in found.first)
    assert np.linalg.norm(places - targets[np.arange(9) % 2], axis=1) == pytest.approx(
        0.8, abs=0.05
    )

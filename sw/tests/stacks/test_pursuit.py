import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import qloom
from qloom.stacks import pursuit
from qloom.stacks.common import policies
from qloom.stacks.pursuit import Scenario, exporting, game, play, states, two_step
from qloom.stacks.pursuit.env import PursuitEnv
from qloom.stacks.pursuit.settings import Export

GRID = game.Grid.of(Scenario())
RIGHT, DOWN, LEFT, UP, STAY = range(5)


def steps(report):
    return {name: found["capture_steps"] for name, found in report["methods"].items()}


@pytest.mark.parametrize(
    ("cells", "caught"),
    [
        ([(4, 5), (6, 5), (5, 4), (5, 6), (5, 5)], True),
        ([(4, 5), (6, 5), (5, 4), (6, 6), (5, 5)], False),
        ([(0, 4), (0, 6), (1, 5), (9, 9), (0, 5)], True),
        ([(8, 9), (9, 8), (0, 0), (1, 1), (9, 9)], True),
    ],
)
def test_capture_needs_every_neighbour_that_exists(cells, caught):
    assert game.finish_step(GRID, np.array(cells), False, 0.0) == caught


def test_walls_and_pieces_block_and_the_targets_move_as_described():
    start = np.array([(0, 0), (1, 0), (9, 9), (3, 5), (4, 5)])
    for agent, action in (0, LEFT), (0, RIGHT), (2, DOWN), (3, RIGHT), (1, STAY):
        game.move(GRID, cells := start.copy(), agent, action)
        assert (cells == start).all()

    def reached(evades):
        for draw in np.arange(30) / 30 + 0.01:
            game.finish_step(GRID, cells := start.copy(), evades, draw)
            yield tuple(cells[4].tolist())

    assert sorted(reached(True)) == [(4, 4)] * 10 + [(4, 6)] * 10 + [(5, 5)] * 10
    assert sorted(reached(False)) == [(4, 4)] * 6 + [(4, 5)] * 12 + [(4, 6)] * 6 + [(5, 5)] * 6


def test_an_evader_stays_if_every_move_is_towards_a_tracker():
    cells = np.array([(2, 5), (8, 5), (5, 2), (5, 8), (5, 5)])
    game.finish_step(GRID, cells, True, 0.5)
    assert cells[4].tolist() == [5, 5]


def test_the_papers_states_are_as_it_describes():
    assert (states.sizes(False, 2), states.sizes(False, 9)) == ((400, 49), (5776, 441))
    above, left = (np.array([place, (0, 0), (9, 0), (0, 9), (5, 5)]) for place in [(5, 3), (3, 5)])
    assert states.move_state(False, GRID, above, 0, UP) == states.move_state(
        False, GRID, left, 0, LEFT
    )
    assert (game.rotated(LEFT, UP), game.rotated(LEFT, LEFT)) == (DOWN, RIGHT)
    assert states.goal_state(False, GRID, above, np.array([RIGHT, UP, -1, -1]), 2)[1] % 16 == 9


def test_the_teams_states_are_in_range_and_do_not_change_when_the_board_turns():
    rng, (first, moves) = np.random.default_rng(0), states.sizes(True, 0)
    for _ in range(500):
        cells = np.stack(np.divmod(rng.choice(100, 5, replace=False), 10), axis=1)
        rotated_cells, goals = np.stack([9 - cells[:, 1], cells[:, 0]], axis=1), rng.permutation(4)
        for rank in range(4):
            agent, state, rotation = states.goal_state(True, GRID, cells, goals, rank)
            found = states.goal_state(True, GRID, rotated_cells, (goals + 1) % 4, rank)
            assert found == (agent, state, (rotation + 1) % 4)
            move = states.move_state(True, GRID, cells, agent, goals[agent])
            assert move == states.move_state(
                True, GRID, rotated_cells, agent, (goals[agent] + 1) % 4
            )
            assert 0 <= state < first <= move < first + moves


def test_min_max_shortens_the_longest_path():
    cells = np.array([[(3, 5), (2, 5), (5, 9), (9, 5), (5, 5)]])
    assert play.min_max(GRID, cells).tolist() == [[UP, LEFT, DOWN, RIGHT]]


def test_the_shipped_policy_meets_its_figures_and_its_page_plays(cli):
    _, report, _ = cli("pursuit", "eval", "--out", "found", "--json")
    found = steps(report)
    assert (
        found["best"] < 11.5 < found["min_max"] < found["fixed_corner"] < 12.7 < found["two_step"]
    )
    assert np.shape(report["curves"]["two_step"]) == (6, 10)
    film, *plots = re.findall(r"base64,([^\"]+)", Path("found/report.html").read_text())
    moves = ElementTree.fromstring(base64.b64decode(film)).findall(".//{*}animate")
    assert (len(moves), len(plots)) == (10, 2)


@pytest.mark.parametrize(
    "keys", [{"target": "evader"}, {"width": 3, "height": 3}, {"width": 40, "height": 7}]
)
def test_it_beats_the_papers_method_elsewhere_too(keys):
    report = pursuit.evaluate(episodes=500, methods=["best", "two_step"], **keys)
    assert steps(report)["best"] < steps(report)["two_step"]
    assert report["methods"]["best"]["captured"] == 1


def test_the_rtl_learns_the_moves_and_the_online_learner_plays(cli):
    on_model = two_step.moves_on_core(2, "model", 3)
    train = "pursuit", "train", "--backend", "rtl", "--episodes", 40_000, "--seed", 3, "--json"
    assert steps(cli(*train)[1])["best"] < 12.7
    table = policies.load(pursuit.STACK, "runs/pursuit")["two_step_core"]
    assert (table[400:] == on_model).all()
    export = "pursuit export runs/pursuit --method two_step_core --learn --episodes 100 --json"
    _, report, _ = cli(*export.split())
    assert report["passed"]
    assert qloom.load("runs/pursuit_bundle").manifest.kind == "learning"


def test_the_rtl_plays_as_floating_point_does_and_a_zeroed_table_fails(cli):
    for _ in range(2):
        status, text, _ = cli("pursuit", "export", "--episodes", 200, "--out", "bundle", "--force")
        assert (status, "PASS" in text, "+0.00%" in text) == (0, True, True)
    assert qloom.verify("bundle", ["icarus"])["passed"]
    table = policies.load(pursuit.STACK, None)["best"]
    qloom.export(zeroed := np.zeros_like(table), "zeroed")
    for floating in table, zeroed:
        found = exporting.closed_loop(Scenario(), Export(episodes=20), floating, Path("zeroed"))
        assert found.passed is False


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_pettingzoos_tests():
    parallel_api_test(PursuitEnv(width=3, height=4, target="evader"), 300)
    parallel_seed_test(PursuitEnv)
    env = PursuitEnv(step_limit=1)
    seen, _ = env.reset(seed=0)
    assert seen["tracker_1"][:4].tolist() == [9, 0, 9, 9]
    _, rewards, ended, cut, _ = env.step(dict.fromkeys(env.agents, RIGHT))
    assert (rewards["tracker_0"], ended["tracker_0"], cut["tracker_0"]) == (-1, False, True)
    assert env.render().startswith(".0")
    with pytest.raises(qloom.QloomError, match="under way"):
        env.step({})

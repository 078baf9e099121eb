import itertools

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import qloom
from qloom.mdp import gym, linear, solver
from qloom.mdp.mdp import MDP


def test_jamming_has_its_known_optimum():
    solution = qloom.solve("jamming")
    assert solution.values[[9, 1, 0]] == pytest.approx([-25.0968, 95.3747, 0], abs=5e-5)
    assert solution.policy[1:].tolist() == [4, 5, 6, 7, 0, 1, 2, 3, 4]
    assert solution.optimal_value == solution.values[9]
    assert qloom.solve("jamming", start=1).optimal_value == solution.values[1]
    assert qloom.solve("jamming", env_kwargs={"penalty": 0}).optimal_value > 0


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), gamma=st.sampled_from([0, 0.5, 0.99]))
def test_no_policy_beats_the_solution(random_mdp, seed, gamma):
    mdp = random_mdp(seed, states=4)
    policies = itertools.product(*map(np.flatnonzero, mdp.allowed))
    best = np.max([solver.evaluate(mdp, np.array(policy), gamma) for policy in policies], axis=0)
    assert solver.solve(mdp, gamma).values == pytest.approx(best)


@pytest.mark.parametrize("states", [5, 300, 3000])
def test_each_linear_solver_meets_the_bellman_equation(random_mdp, states):
    mdp = random_mdp(0, states)
    values = solver.solve(mdp).values
    target = mdp.reward + 0.9 * values[mdp.next_state] * ~mdp.terminated
    q = np.where(mdp.allowed, mdp.by_pair(mdp.probability * target), -np.inf)
    assert q.max(axis=1) == pytest.approx(values, abs=1e-9)


def test_undiscounted_problems_are_solved_exactly():
    assert qloom.solve("gym:FrozenLake-v1", 1).optimal_value == pytest.approx(14 / 17)
    assert qloom.solve("gym:CliffWalking-v1", 1).optimal_value == pytest.approx(-13)


def test_an_unbounded_return_is_refused():
    loop = MDP.from_outcomes("loop", 1, 2, [(0, 0, 0, 1, 1, False), (0, 1, 0, 1, 5, True)], [1])
    with pytest.raises(qloom.QloomError, match="no bound"):
        solver.solve(loop, 1)


def test_repeated_outcomes_add_up_and_a_state_without_actions_ends_the_episode():
    outcomes = [
        (0, 1, 1, 0.3333, 2, False),
        (0, 1, 0, 0.3333, 0, False),
        (0, 1, 1, 0.3333, 2, False),
        (0, 1, 1, 0, 9, True),
    ]
    mdp = MDP.from_outcomes("m", 2, 2, outcomes, 0)
    assert mdp.probability == pytest.approx([1 / 3, 2 / 3])
    assert mdp.terminated.tolist() == [False, True]
    assert mdp.allowed.tolist() == [[False, True], [False, False]]
    assert solver.solve(mdp, 1).values == pytest.approx([2, 0])


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ((0, 0, 0, 1, np.nan, False), "not a finite number"),
        ((0, 0, 2, 1, 0, False), "outside 2 states"),
        ((0, 0, 0, -1, 0, False), "negative probability"),
        ((0, 0, 0, 0.7, 0, False), "sum to 0.7"),
        ((1, 0, 0, 1, 0, False), "start state 0 has no action"),
    ],
)
def test_a_bad_outcome_is_named(outcome, cause):
    with pytest.raises(qloom.QloomError, match=cause):
        MDP.from_outcomes("m", 2, 1, [outcome], 0)


def test_a_large_chain_that_mixes_fast_is_never_factorised(monkeypatch):
    rng, states = np.random.default_rng(0), 20_000
    steps = np.repeat(np.arange(states), 3), rng.integers(states, size=3 * states)
    chain = sparse.csr_array((rng.dirichlet(np.ones(3), states).ravel(), steps))
    monkeypatch.setattr(linear.linalg, "splu", lambda *_, **__: pytest.fail("it would fill in"))
    visits = linear.fixed_point(0.99 * chain.T.tocsr(), np.full(states, 1 / states))
    assert visits.sum() == pytest.approx(100)


def corridor(states, slip=0.0):
    outcomes = []
    for state in range(states):
        back, last = max(state - 1, 0), state == states - 1
        outcomes += [(state, 0, back, 1, 0, False), (state, 1, back, slip, 0, False)]
        outcomes += [(state, 1, state + 1, 1 - slip, last, last)]
    return MDP.from_outcomes("corridor", states + 1, 2, outcomes, 0)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_long_chain_takes_a_few_evaluations(monkeypatch, slip):
    evaluate, calls = solver.evaluate, []
    monkeypatch.setattr(solver, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    found = solver.solve(corridor(10_000, slip), 0.9999)
    assert (found.policy[:-1].all(), len(calls) < 12) == (True, True)
    assert slip or found.optimal_value == pytest.approx(0.9999**9999)


@pytest.mark.parametrize("states", [6, 90, 500, 2500])
@pytest.mark.parametrize("penalty", [1e15, 1e90])
def test_a_huge_penalty_spoils_no_other_value(states, penalty):
    rng, pit = np.random.default_rng(states), states - 1
    usual = [
        (state, action, after, 0.25, reward, False)
        for state in range(1, states)
        for action, reward in enumerate(rng.random(3))
        for after in 1 + rng.choice(pit, 4, replace=False)
    ]
    risky = [(state, 3, 0, 1, 0, False) for state in range(1, states)]
    risky += [(0, 0, 1, 1, -penalty, False)]
    without, found = (
        solver.solve(MDP.from_outcomes("m", states, 4, rows, 1)) for rows in (usual, usual + risky)
    )
    assert found.values[1:] == pytest.approx(without.values[1:], rel=1e-9)
    assert found.values[0] == pytest.approx(-penalty)


def test_a_huge_penalty_does_not_make_a_poor_run_look_optimal():
    outcomes = [(0, 0, 0, 1, 1, True), (0, 1, 0, 1, 2, True), (1, 0, 1, 1, -1e15, True)]
    report = qloom.train(MDP.from_outcomes("m", 2, 2, outcomes, 0), updates=1, epsilon=0)
    assert (report.policy_value, report.near_optimal) == (1, False)


def test_minus_infinity_forbids_an_action_and_all_that_risks_it():
    outcomes = [
        (0, 0, 0, 1, -np.inf, False),
        (1, 0, 0, 1, 5, False),
        (2, 0, 1, 0.01, 100, False),
        (2, 0, 2, 0.99, 100, False),
        (2, 1, 2, 1, -1, False),
        (2, 2, 0, 1, -30, True),  # the episode is over before the ruin
    ]
    found = solver.solve(MDP.from_outcomes("m", 3, 3, outcomes, None), 0.99)
    assert found.values.tolist() == [-np.inf, -np.inf, -30]
    assert (found.policy[2], found.optimal_value) == (2, -30)
    with pytest.raises(qloom.QloomError, match="state 1 has no action that avoids -inf"):
        MDP.from_outcomes("m", 3, 3, outcomes, 1)
    with pytest.raises(qloom.QloomError, match="every action has a reward of -inf"):
        MDP.from_outcomes("m", 2, 1, outcomes[:2], None)


def test_an_absorbing_state_ends_an_episode_and_starts_none():
    mdp = MDP.from_outcomes("m", 2, 1, [(0, 0, 1, 1, 10, False), (1, 0, 1, 1, 0, False)], None)
    assert (qloom.solve(mdp).optimal_value, mdp.rowless) == (10, ())
    assert qloom.train(mdp, gamma=1, updates=1000).episodes == 1000
    assert MDP.from_outcomes("m", 2, 1, [(0, 0, 1, 1, 10, False)], None).rowless == (1,)


def test_the_value_within_a_time_limit():
    def within(steps):
        options = {"max_episode_steps": steps, "is_slippery": False}
        return solver.within_limit(gym.from_id("FrozenLake-v1", options), 0.99)

    assert (within(5), within(6)) == (0, pytest.approx(0.99**5))
    twice = gymnasium.wrappers.TimeLimit(gymnasium.make("FrozenLake-v1", max_episode_steps=5), 50)
    assert qloom.solve(twice).value_within_limit == 0
    run = qloom.train("gym:FrozenLake-v1", env_kwargs={"is_slippery": False}, updates=50_000)
    assert (run.time_limit, run.value_within_limit) == (100, pytest.approx(0.99**5))


def test_advice_at_gamma_1_blames_a_loop_only_if_there_is_one():
    for first, advice in (
        ((0, 0, 0, 1, 0, True), "more updates"),
        ((0, 0, 0, 1, 0, False), "circles"),
    ):
        outcomes = [first, (0, 1, 1, 1, 0, False), (1, 0, 1, 1, 1, True)]
        mdp = MDP.from_outcomes("m", 2, 2, outcomes, 0)
        assert advice in qloom.train(mdp, gamma=1, updates=1, exploring_starts=False).advice

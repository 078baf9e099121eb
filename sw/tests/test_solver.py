import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import qloom
from qloom.mdp import linear, solver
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

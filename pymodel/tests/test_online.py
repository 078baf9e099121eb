"""The online learner's model, against exact arithmetic and against what it should learn."""

from fractions import Fraction
from math import ceil

import numpy as np
import pytest

from qloom_model.online import Beat, Build, OnlineLearner, discount, leap
from qloom_model.online_tournament import Tournament
from qloom_model.rules import RULES

ONE = 1 << 16


def learner(codes, rule="q", allowed=None, alpha=ONE // 8, epsilon=ONE // 4, gamma=ONE // 2):
    codes = np.array(codes)
    build = Build(16, RULES[rule].controls, gamma, 8, False, 0x1E3779B9)
    allowed = np.ones(codes.shape, bool) if allowed is None else np.array(allowed)
    return OnlineLearner(build, codes, allowed, alpha, epsilon)


def test_a_leap_is_32_steps_of_the_recurrence():
    for word in np.random.default_rng(0).integers(1, 1 << 32, 50).tolist():
        bits = [word >> n & 1 for n in range(32)]
        for n in range(32):
            bits.append(bits[n] ^ bits[n + 3] ^ bits[n + 10] ^ bits[n + 14])
        assert leap(word) == sum(bit << n for n, bit in enumerate(bits[32:]))


def test_the_lfsr_has_the_full_period():
    matrix = np.array([[leap(1 << n) >> row & 1 for n in range(32)] for row in range(32)])

    def returns_after(leaps):
        result, square = np.eye(32, dtype=int), matrix
        for bit in range(32):
            if leaps >> bit & 1:
                result = result @ square % 2
            square = square @ square % 2
        return (result == np.eye(32)).all()

    period = 2**32 - 1
    assert returns_after(period)
    assert not any(returns_after(period // prime) for prime in (3, 5, 17, 257, 65537))


def test_the_discount_rounds_to_nearest():
    rng = np.random.default_rng(0)
    for value, gamma in rng.integers([-(1 << 31), 0], [1 << 31, ONE + 1], (500, 2)).tolist():
        assert discount(value, gamma) == ceil(Fraction(gamma * value, ONE) - Fraction(1, 2))


@pytest.mark.parametrize("actions", [2, 4, 32])
def test_the_tournament_always_finds_a_largest_key(actions):
    rng = np.random.default_rng(actions)
    keys = rng.integers(-3, 3, (3, actions))
    tournament = Tournament(keys)
    assert tournament.best.tolist() == keys.argmax(axis=1).tolist()
    for state, action, key in rng.integers([0, 0, -3], [3, actions, 3], (2000, 3)).tolist():
        keys[state, action] = key
        assert keys[state, tournament.play(state, action, key)] == keys[state].max()


def test_tied_actions_take_turns():
    tournament, played = Tournament(np.zeros((1, 8), int)), [0]
    for _ in range(7):
        played.append(tournament.play(0, played[-1], 0))
    assert sorted(played) == list(range(8))


@pytest.mark.parametrize("rule", RULES)
def test_it_converges_to_the_values_of_its_rule(rule):
    """Action a leads to state a. SARSA values the policy that it follows, and the rest the best."""
    rewards, epsilon = np.array([[1000, -2000], [-4000, 3000]]), 0.5
    exact = np.zeros((2, 2))
    for _ in range(100):
        best, mean = exact.max(axis=1), exact.mean(axis=1)
        exact = rewards + 0.5 * (best + epsilon * (mean - best) if rule == "sarsa" else best)
    model = learner(np.zeros((2, 2)), rule, alpha=ONE // 64, epsilon=int(epsilon * ONE))
    beat, seen = model.step(0, 0, False, False), []
    for _ in range(20_000):
        beat = model.step(beat.action, int(rewards[beat.state, beat.action]), False, False)
        seen.append(model.tables.mean(axis=0))
    assert np.abs(np.mean(seen[10_000:], axis=0) - exact).max() < (80 if rule == "sarsa" else 10)


def test_an_update_changes_the_action_after_its_delay():
    model = learner([[10, 5, 0, 0]], alpha=ONE, epsilon=0)
    model.step(0, 0, False, False)
    actions = [model.step(0, -100, True, False).action for _ in range(model.delay + 1)]
    assert (model.delay, actions) == (5, [0, 0, 0, 0, 0, 1])


def test_termination_drops_the_next_value_and_truncation_keeps_it_and_asks_for_a_reset():
    for terminated, value, beat in (True, 7, Beat(1, 0, False)), (False, 57, Beat(0, 0, True)):
        model = learner([[0, -999], [100, 0]], alpha=ONE, epsilon=0)
        model.step(0, 0, False, False)
        assert model.step(1, 7, terminated, True) == beat
        model.step(1, 0, False, False)
        assert model.tables[0, 0, 0] == value


def test_a_missing_action_is_never_taken_even_when_the_others_fall_to_the_floor():
    model = learner([[0, 0, 0]], allowed=[[False, True, False]], alpha=ONE, epsilon=ONE // 2)
    assert {model.step(0, -32768, False, False).action for _ in range(200)} == {1}
    assert model.tables[0, 0].tolist() == [-32768, -32767, -32768, -32768]


def test_bad_observations_are_answered_and_counted_and_teach_nothing():
    model = learner([[0, 9], [0, 0]], epsilon=0)
    beat = model.step(0, 0, False, False)
    assert [model.step(2, 500, False, False), model.step(0, 500, False, False)] == [beat, beat]
    for _ in range(10):
        assert model.step(0, 32768, False, False) == beat
    assert (model.counts["bad_observations"], model.counts["updates"]) == (11, 0)
    assert model.tables[0].tolist() == [[0, 9], [0, 0]]


def test_a_frozen_learner_is_greedy_and_still_follows_the_mean_reward():
    model = learner([[0, 9]], epsilon=ONE)
    model.frozen = True
    assert {model.step(0, -300, False, False).action for _ in range(8000)} == {1}
    assert (model.tables[0].tolist(), model.mean_reward) == ([[0, 9]], -300)

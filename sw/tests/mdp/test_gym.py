import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Discrete

import qloom
from qloom.api.sources import Source


class Corridor(gym.Env):
    """Counts states from 10 and actions from −1, lists P, and declares no start."""

    observation_space, action_space = Discrete(3, start=10), Discrete(2, start=-1)

    def __init__(self, odds=0.5, true_odds=0.5):
        self.true_odds = true_odds
        self.P = {
            s: {
                -1: [(1.0, s, 0, False)],
                0: [(odds, min(s + 1, 12), 1, s == 12), (1 - odds, s, 0, False)],
            }
            for s in (10, 11, 12)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 10 + (self.np_random.random() < 0.25)
        return self.s, {}

    def step(self, action):
        _, self.s, reward, terminated = self.P[self.s][action][
            0 if self.np_random.random() < self.true_odds else -1
        ]
        return self.s, reward, terminated, False, {}


class StartAtFour(gym.Wrapper):
    def reset(self, **kwargs):
        super().reset(**kwargs)
        self.unwrapped.s = 4
        return 4, {}


class Chain(gym.Env):
    """Action 1 moves on with these odds, and all else goes back to the start. The end pays 1."""

    def __init__(self, length, odds):
        self.observation_space, self.action_space = Discrete(length), Discrete(2)
        back = 0, 0, False
        self.P = [
            [
                [(1, *back)],
                [(odds, (s + 1) % length, s == length - 1, s == length - 1), (1 - odds, *back)],
            ]
            for s in range(length)
        ]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        outcomes = self.P[self.at][action]
        _, self.at, reward, terminated = outcomes[-int(self.np_random.random() >= outcomes[0][0])]
        return self.at, reward, terminated, False, {}


def negated(env):
    return wrappers.TransformReward(env, lambda reward: -float(reward))


def test_a_reward_out_of_reach_is_trusted_only_without_unknown_wrappers():
    assert Source(wrappers.TimeLimit(Chain(40, odds=0.5), 100)).load().reward.max() == 1
    with pytest.raises(qloom.QloomError, match=r"highest reward.*TransformReward"):
        Source(negated(Chain(40, odds=0.5))).load()
    assert Source(gym.Wrapper(Chain(300, odds=1))).load().reward.max() == 1


def test_the_report_of_an_environment_object_cannot_load_another_problem():
    report = qloom.train(gym.make("FrozenLake-v1", map_name="8x8"), updates=10)
    with pytest.raises(qloom.QloomError, match="unknown source 'a Python object"):
        qloom.train(**report.settings)


def test_offsets_and_an_undeclared_start_are_read():
    mdp = Source(Corridor()).load()
    assert mdp.start == pytest.approx([0.75, 0.25, 0], abs=0.01)
    assert qloom.solve(mdp, 1).values == pytest.approx([3, 2, 1])


def test_a_wrapper_that_moves_the_start_is_followed():
    assert Source(StartAtFour(gym.make("FrozenLake-v1"))).load().start.argmax() == 4


def test_a_harmless_wrapper_changes_nothing():
    env = wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1", max_episode_steps=20))
    assert np.array_equal(qloom.solve(env).values, qloom.solve("gym:FrozenLake-v1").values)


def retuned(env_id, **kwargs):
    """An environment that steps by one table and shows another."""
    env = gym.Wrapper(gym.make(env_id, **kwargs))
    env.P = gym.make(
        env_id, **{name: value for name, value in kwargs.items() if name == "is_rainy"}
    ).unwrapped.P
    return env


UNTRUE = {
    "a reward that only the far goal pays": lambda: wrappers.TransformReward(
        gym.make("FrozenLake8x8-v1"), lambda r: 2 * r
    ),
    "a reward clipped at the drop-off": lambda: wrappers.ClipReward(gym.make("Taxi-v4"), -10, 19),
    "a goal that the time limit hides": lambda: negated(
        gym.make("FrozenLake8x8-v1", max_episode_steps=5)
    ),
    "a goal at the end of a long chain": lambda: negated(Chain(300, odds=1)),
    "sticky actions": lambda: wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.05),
    "renumbered states": lambda: wrappers.TransformObservation(
        gym.make("FrozenLake-v1"), lambda s: 15 - s, None
    ),
    "a fickle passenger": lambda: gym.make(
        "Taxi-v4", fickle_passenger=True, fickle_probability=0.1
    ),
    "other odds": lambda: Corridor(odds=0.5, true_odds=0.6),
    "other odds in a large table": lambda: retuned(
        "Taxi-v4", is_rainy=True, rainy_probability=0.72
    ),
}


@pytest.mark.parametrize("change", UNTRUE)
def test_a_table_that_the_steps_contradict_is_refused(change):
    with pytest.raises(qloom.QloomError, match="does not follow its table"):
        qloom.solve(UNTRUE[change]())


@pytest.mark.parametrize(
    "table", [{10: {0: [(1.0, 10)]}}, None, {10: {0: [("one", 10, 0, False)]}}]
)
def test_a_malformed_table_is_refused(table):
    env = Corridor()
    env.P = table
    with pytest.raises(qloom.QloomError, match="must list"):
        qloom.solve(env)

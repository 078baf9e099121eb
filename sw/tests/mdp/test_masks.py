import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete, MultiBinary

import qloom


class Ladder(gymnasium.Env):
    """Action a pays a, but state s allows only those up to s, and state 3 is never met."""

    action_space, observation_space = Discrete(3), Discrete(4)

    def __init__(self, way):
        self.way = way
        if way == "observation":
            self.observation_space = Dict(state=Discrete(3), action_mask=MultiBinary(3))
        if way == "method":
            self.action_masks = self.mask

    def mask(self):
        return np.arange(3) <= self.state

    def seen(self):
        if self.way == "observation":
            return {"state": self.state, "action_mask": self.mask().astype(np.int8)}, {}
        if self.way == "list":
            return self.state, {"legal_actions": range(min(self.state + 1, 3))}
        return self.state, {"action_mask": self.mask()} if self.way == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return self.seen()

    def step(self, action):
        assert action <= self.state, "an illegal action"
        self.state += 1
        observation, info = self.seen()
        return observation, action - 5.0, self.state == 3, False, info


@pytest.mark.parametrize(
    ("way", "backend"),
    [("info", "model"), ("method", "float"), ("observation", "model"), ("list", "model")],
)
def test_training_follows_an_action_mask(way, backend):
    report = qloom.train(Ladder(way), updates=3000, gamma=1, backend=backend)
    assert [action for action in report.policy if action is not None] == [0, 1, 2]
    assert (report.policy_value, np.isfinite(report.q).sum()) == (-12, 6)
    assert report.reward_range == [-5, 0]


def test_a_table_that_lists_a_masked_action_is_refused_with_a_way_that_works():
    env = Ladder("info")
    env.P = {s: {a: [(1, s + 1, a - 5, s == 2)] for a in range(3)} for s in range(3)}
    with pytest.raises(qloom.QloomError, match=r"action 1 in state 0, .* mask forbids.*--stepped"):
        qloom.solve(env)
    assert qloom.train(env, stepped=True, updates=3000).policy == [0, 1, 2, None]
    env.P = {s: {a: env.P[s][a] for a in range(s + 1)} for s in range(3)}
    assert qloom.solve(env, 1).optimal_value == -12


def test_a_mask_that_the_state_does_not_settle_is_refused():
    env = gymnasium.wrappers.TransformObservation(Ladder("info"), lambda _: 0, Discrete(1))
    with pytest.raises(qloom.QloomError, match="two action masks for the state 0"):
        qloom.train(env, updates=1000)

"""qloom's batched environments as Stable-Baselines3 takes them, with a place for each agent."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from qloom.rl.learner import Envs
from qloom_model.state import Array


class Vector(VecEnv):
    """All the episodes must end together."""

    def __init__(self, envs: Envs, episodes: int, actions: int, seed: int) -> None:
        self._envs, self._episodes, self._rng = envs, episodes, np.random.default_rng(seed)
        rows, features = self.reset().shape
        super().__init__(rows, Box(-np.inf, np.inf, (features,)), Box(-1, 1, (actions,)))

    def reset(self) -> Array:
        self._steps, seen = 0, self._envs.reset(self._episodes, self._rng)
        return seen.reshape(-1, seen.shape[2])

    def step_async(self, actions: Array) -> None:
        self._actions = actions.reshape(self._episodes, -1, actions.shape[1])

    def step_wait(self) -> Any:
        seen, rewards, ended = self._envs.step(self._actions)
        seen, self._steps = seen.reshape(self.num_envs, -1), self._steps + 1
        over = self._steps == self._envs.steps
        cut = over and not ended[0]
        infos = [
            {"terminal_observation": row, "TimeLimit.truncated": True} if cut else {}
            for row in seen
        ]
        return self.reset() if over else seen, rewards.ravel(), np.full(len(seen), over), infos

    def get_attr(self, *_: Any, **__: Any) -> Any:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr

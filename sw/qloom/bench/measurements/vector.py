"""qloom's batched environments as Stable-Baselines3 takes them, with a place for each agent."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from qloom.rl.learner import Envs
from qloom_model.arrays import Array


class Vector(VecEnv):
    """All the episodes must end together."""

    def __init__(self, envs: Envs, episodes: int, actions: int, seed: int) -> None:
        self._envs, self._episodes, self._rng = envs, episodes, np.random.default_rng(seed)
        rows, features = self.reset().shape
        super().__init__(rows, Box(-np.inf, np.inf, (features,)), Box(-1, 1, (actions,)))

    def reset(self) -> Array:
        self._steps, obs = 0, self._envs.reset(self._episodes, self._rng)
        return obs.reshape(-1, obs.shape[2])

    def step_async(self, actions: Array) -> None:
        self._actions = actions.reshape(self._episodes, -1, actions.shape[1])

    def step_wait(self) -> Any:
        obs, rewards, terminated = self._envs.step(self._actions)
        obs, self._steps = obs.reshape(self.num_envs, -1), self._steps + 1
        done = self._steps == self._envs.steps
        truncated = done and not terminated[0]
        infos = [
            {"terminal_observation": row, "TimeLimit.truncated": True} if truncated else {}
            for row in obs
        ]
        return self.reset() if done else obs, rewards.ravel(), np.full(len(obs), done), infos

    def get_attr(self, *_: Any, **__: Any) -> Any:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr

"""A policy in a Gymnasium environment: observations to calibrate on, and returns to compare."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from qloom.errors import QloomError, stepping
from qloom.mdp import gym
from qloom.networks.network import Network
from qloom.networks.spaces import Actions, Observations
from qloom_model.state import Array

MAX_STEPS = 10_000  # of an episode
_CALIBRATION_STEPS, _CALIBRATION_EPISODES = 16_000, 8
_EXPLORING = 0, 0.1, 0, 0.3  # the share of random actions, for episodes in turn
_TEST_SEEDS = 1_000_000  # apart from those of calibration


class Episodes:
    """An environment, and the seed of its first episode."""

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        self._env, self._seed = env, seed
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.observations = Observations.of_space(env.observation_space)
        self.action_space = env.action_space

    def matched(self, network: Network) -> Network:
        """The network, choosing if the environment's actions are choices. It must suit both."""
        space, own = self._env.action_space, network.actions
        wanted = Actions.of_space(space)
        if own.counts and not wanted.counts:
            raise QloomError(
                f"{network.name} ends in a choice, as a softmax does here, and {self.name} takes "
                f"{space}; export the network before that, and apply it yourself"
            )
        if network.observations.count != self.observations.count or (
            own.count != wanted.count or own.counts not in ((), wanted.counts)
        ):
            raise QloomError(
                f"{network.name} has {network.observations.count} inputs and {own.count} outputs, "
                f"and {self.name} needs {self.observations.count} and {wanted.count} for "
                f"{space}; give the environment that it was trained in, with its wrappers"
            )
        return network.choosing(wanted) if wanted.counts else replace(network, actions=wanted)

    def visited(self, network: Network) -> Array:
        """Rows of inputs that the network meets, with and without some random actions."""
        seen, rng = list[Array](), np.random.default_rng(self._seed)
        self._env.action_space.seed(self._seed)

        def act(inputs: Array, exploring: float) -> Any:
            seen.append(inputs)
            return (
                self._env.action_space.sample()
                if rng.random() < exploring
                else self._action(network, network.chosen(inputs))
            )

        for number, share in enumerate(itertools.cycle(_EXPLORING)):
            if number >= _CALIBRATION_EPISODES and len(seen) >= _CALIBRATION_STEPS:
                break
            self._play(network, lambda inputs, share=share: act(inputs, share), number)  # type: ignore[misc]
        return np.concatenate(seen)

    def bounded(self, network: Network, rows: Array) -> Network:
        """With each input kept to a hair outside its space, unless these rows leave that."""
        space = self._env.observation_space
        if not isinstance(space, spaces.Box):
            return network
        low, high = (end.ravel().astype(float) for end in (space.low, space.high))
        kept = (low <= rows.min(axis=0)) & (rows.max(axis=0) <= high) & (low < high)
        spans = np.ptp(rows, axis=0)
        hair = np.where(kept, np.where(spans, spans, 1) / 1000, np.inf)
        low, high = (np.clip(end, network.low, network.high) for end in (low - hair, high + hair))
        return replace(network, low=low, high=high)

    def returns(self, network: Network, choose: Callable[[Array], Array], count: int) -> Array:
        """Of the same episodes each time. `choose` stands in for the network's `chosen`."""
        return np.array(
            [
                self._play(network, lambda row: self._action(network, choose(row)), _TEST_SEEDS + n)
                for n in range(count)
            ]
        )

    def _action(self, network: Network, chosen: Array) -> Any:
        action, space = network.actions.shaped(chosen, ()), self._env.action_space
        if isinstance(space, spaces.Box):
            return np.clip(action, space.low, space.high).astype(space.dtype)
        return action

    def _play(self, network: Network, act: Callable[[Array], Any], number: int) -> float:
        with stepping(self.name):
            (observation, _), total = self._env.reset(seed=self._seed + number), 0.0
            for _ in range(MAX_STEPS):
                action = act(network.observations.rows(observation)[0].copy())
                observation, reward, terminated, truncated, _ = self._env.step(action)
                total += float(reward)
                if terminated or truncated:
                    break
        return total


@contextmanager
def opened(env: Any, kwargs: Mapping[str, Any] | None, seed: int) -> Iterator[Episodes | None]:
    """Of an environment or its ID. Only one that is made here is closed."""
    if isinstance(env, str):
        with closing(gym.make(env.removeprefix("gym:"), kwargs or {})) as made:
            yield Episodes(made, seed)
    elif kwargs:
        raise QloomError("env_kwargs needs an environment given by its ID")
    elif env is None or isinstance(env, gymnasium.Env):
        yield None if env is None else Episodes(env, seed)
    else:
        raise QloomError(
            f"env is a {type(env).__name__}; give one Gymnasium environment, or its ID"
        )

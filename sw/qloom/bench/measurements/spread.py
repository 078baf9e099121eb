"""qloom's MAPPO on a public task: MPE's simple_spread, where three agents cover three landmarks.

Stable-Baselines3's PPO, with one policy for all agents, has the same settings and steps.
"""

from collections.abc import Callable, Iterator

import numpy as np
from mpe2 import simple_spread_v4
from scipy.optimize import linear_sum_assignment
from stable_baselines3 import PPO
from torch import nn

from qloom.bench.measurements import Row
from qloom.bench.measurements.vector import Vector
from qloom.rl import networks, ppo
from qloom_model.arrays import Array

CONFIG = ppo.Config(
    rounds=400, episodes=32, epochs=10, batch_size=600, gamma=0.9, entropy_weight=0.001
)


class Spread:
    """An action is a force along x and y."""

    steps = 25

    def __init__(self) -> None:
        self.envs = [simple_spread_v4.parallel_env(continuous_actions=True) for _ in range(200)]

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        self.returns = np.zeros(count)
        starts = (env.reset(int(rng.integers(2**31)))[0] for env in self.envs[:count])
        return np.array([list(obs.values()) for obs in starts])

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        pushes = np.float32(actions @ np.array([[0, -1, 1, 0, 0], [0, 0, 0, -1, 1]])).clip(0, 1)
        steps = [
            env.step(dict(zip(env.agents, push, strict=True)))
            for env, push in zip(self.envs, pushes, strict=False)
        ]
        obs, rewards = (np.array([list(step[part].values()) for step in steps]) for part in (0, 1))
        self.returns += rewards.mean(axis=1)
        return obs, rewards, np.zeros(len(obs), bool)

    def metrics(self) -> dict[str, float]:
        return {"return": self.returns.mean()}


def scripted(obs: Array) -> Array:
    """Each agent steers to its landmark in the shortest matching."""
    offsets = obs[..., 4:10].reshape(-1, 3, 3, 2)
    own = [each[linear_sum_assignment(np.linalg.norm(each, axis=2))] for each in offsets]
    return np.asarray(6 * np.array(own) - 1.5 * obs[..., :2])


def measure(seed: int) -> Iterator[Row]:
    envs = Spread()

    def evaluate(name: str, act: Callable[[Array], Array]) -> Row:
        obs = envs.reset(200, np.random.default_rng(10**6))
        for _ in range(envs.steps):
            obs = envs.step(act(obs))[0]
        return Row(f"simple_spread, {name}", "return", envs.returns.mean())

    rng = np.random.default_rng(seed)
    yield evaluate("random", lambda obs: rng.uniform(-1, 1, (*obs.shape[:2], 2)))
    yield evaluate("scripted", scripted)
    with networks.on_device(seed=seed):
        actor = networks.mlp([18, 64, 64, 2], nn.Tanh, 0.1)
        learner = ppo.PPO(envs, actor, [64, 64], CONFIG)
        for round_index in range(CONFIG.rounds):
            learner.run(round_index, np.random.default_rng(round_index))
        yield evaluate("qloom", networks.caller(actor))
        peer = PPO(
            "MlpPolicy",
            Vector(envs, CONFIG.episodes, 2, 0),
            learning_rate=lambda left: CONFIG.learning_rate * left,
            n_steps=envs.steps,
            batch_size=CONFIG.batch_size,
            n_epochs=CONFIG.epochs,
            gamma=CONFIG.gamma,
            ent_coef=CONFIG.entropy_weight,
            policy_kwargs={"log_std_init": -0.7},
            seed=seed,
            device="cpu",
        ).learn(3 * CONFIG.rounds * CONFIG.episodes * envs.steps)
        yield evaluate(
            "Stable-Baselines3",
            lambda obs: peer.predict(obs.reshape(-1, 18), deterministic=True)[0].reshape(-1, 3, 2),
        )

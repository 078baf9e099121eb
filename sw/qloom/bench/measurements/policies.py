"""What export keeps of trained Stable-Baselines3 policies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import qloom
from qloom.bench.measurements import Row

_DQN = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "train_freq": 256,
    "gradient_steps": 128,
    "target_update_interval": 10,
    "exploration_fraction": 0.16,
    "policy_kwargs": {"net_arch": [256, 256]},
}
_NOISE = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
_SDE = {"use_sde": True, "sde_sample_freq": 4, "gamma": 0.9, "learning_rate": 1e-3, "n_steps": 256}
# algorithm, environment, steps, copies of it, under VecNormalize, settings
_POLICIES: list[tuple[Any, str, int, int, bool, dict[str, Any]]] = [
    (PPO, "CartPole-v1", 50_000, 8, False, {"n_steps": 128, "batch_size": 256}),
    (DQN, "CartPole-v1", 50_000, 1, False, _DQN),
    (PPO, "Acrobot-v1", 100_000, 8, True, {"n_steps": 256, "batch_size": 256}),
    (A2C, "FrozenLake-v1", 200_000, 8, False, {"ent_coef": 0.01}),
    (PPO, "Pendulum-v1", 100_000, 4, True, _SDE),
    (SAC, "Pendulum-v1", 8_000, 1, False, {"learning_rate": 1e-3}),
    (TD3, "Pendulum-v1", 10_000, 1, False, {"action_noise": _NOISE, "gamma": 0.98}),
]


def measure(seed: int) -> Iterator[Row]:
    torch.set_num_threads(1)
    for kind, env, steps, copies, normalised, settings in _POLICIES:
        world: Any = make_vec_env(env, copies, seed=seed)
        world = VecNormalize(world, norm_reward=False) if normalised else world
        kind("MlpPolicy", world, seed=seed, device="cpu", **settings).learn(steps).save("model.zip")
        report = qloom.export(
            "model.zip", "bundle", force=True, env=env, episodes=100, normalize=normalised and world
        )
        what, loop = f"{kind.__name__}, {env}, {report.weight_bits} bits", report["closed_loop"]
        key = "largest_error" if report.agreement is None else "agreement"
        yield Row(f"{what}, {key.replace('_', ' ')}", "%", 100 * report[key])
        yield Row(f"{what}, in floating point", "return", loop["float_return"])
        yield Row(f"{what}, return kept", "%", 100 * loop["return_kept"])

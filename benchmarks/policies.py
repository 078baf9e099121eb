"""What export keeps of trained Stable-Baselines3 policies, which stay in build/policies."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import qloom

FOLDER = Path("build/policies")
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
POLICIES: list[tuple[Any, str, int, int, bool, dict[str, Any]]] = [
    (PPO, "CartPole-v1", 50_000, 8, False, {"n_steps": 128, "batch_size": 256}),
    (DQN, "CartPole-v1", 50_000, 1, False, _DQN),
    (PPO, "Acrobot-v1", 100_000, 8, True, {"n_steps": 256, "batch_size": 256}),
    (A2C, "FrozenLake-v1", 200_000, 8, False, {"ent_coef": 0.01}),
    (PPO, "Pendulum-v1", 100_000, 4, True, _SDE),
    (SAC, "Pendulum-v1", 8_000, 1, False, {"learning_rate": 1e-3}),
    (TD3, "Pendulum-v1", 10_000, 1, False, {"action_noise": _NOISE, "gamma": 0.98}),
]


def trained(kind: Any, env: str, steps: int, copies: int, normalised: bool, settings: Any) -> Path:
    """The folder of model.zip, and of stats.npz if there are statistics."""
    folder = FOLDER / f"{kind.__name__}-{env}"
    if not (folder / "model.zip").exists():
        folder.mkdir(parents=True, exist_ok=True)
        world: Any = make_vec_env(env, copies, seed=0)
        world = VecNormalize(world, norm_reward=False) if normalised else world
        model = kind("MlpPolicy", world, seed=0, device="cpu", **settings).learn(steps)
        if normalised:
            np.savez(folder / "stats.npz", mean=world.obs_rms.mean, var=world.obs_rms.var)
        model.save(folder / "model.zip")
    return folder


def main() -> None:
    torch.set_num_threads(1)
    for policy in POLICIES:
        folder, (_, env, _, _, normalised, _) = trained(*policy), policy
        options = {"env": env, "episodes": 100, "normalize": normalised and folder / "stats.npz"}
        report = qloom.export(folder / "model.zip", folder / "bundle", force=True, **options)
        loop = report["closed_loop"]
        same = (
            f"largest error {report['largest_error']:.4%}"
            if report["agreement"] is None
            else f"agreement {report['agreement']:.3%}, in the loop {loop['agreement']:.3%}"
        )
        print(
            f"{folder.name} {report['widths']}: {report['weight_bits']} bits, {same}, return "
            f"{loop['float_return']:.5g} to {loop['rtl_return']:.5g} ({loop['return_kept']:.3%})",
            flush=True,
        )


if __name__ == "__main__":
    main()

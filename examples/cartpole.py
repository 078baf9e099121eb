"""Train a CartPole policy with Stable-Baselines3, export it, and balance the pole from the RTL.

python examples/cartpole.py [FOLDER]
"""

import sys

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import qloom

ENV = "CartPole-v1"
folder = sys.argv[1] if len(sys.argv) > 1 else "runs/cartpole"

torch.set_num_threads(1)  # which is fastest for so small a network
settings = {"n_steps": 128, "batch_size": 256, "learning_rate": 1e-3, "gamma": 0.98}
model = PPO("MlpPolicy", make_vec_env(ENV, 8, seed=0), seed=0, device="cpu", **settings)
model.learn(30_000)

report = qloom.export(model, folder, env=ENV, name="cartpole", force=True)
print(f"{report['weight_bits']}-bit weights, {report['latency_clocks']} clocks an action")
print(f"The action is the floating-point one in {report['agreement']:.2%} of held-out observations")

policy, env = qloom.load(folder, backend="rtl"), gymnasium.make(ENV)
(observation, _), steps, over = env.reset(seed=1), 0, False
while not over:
    observation, _, fell, timed_out, _ = env.step(policy.act(observation))
    steps, over = steps + 1, fell or timed_out
print(f"The RTL balanced the pole for {steps} steps of 500. See {folder}/report.html")

"""DDPG beside Stable-Baselines3's, on the batched radar, until each beats round robin.

Both have the same plain actor, critic, batch, noise and updates for each step.
"""

import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import numpy as np
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import NormalActionNoise
from torch import nn

from qloom.bench.measurements import Row
from qloom.bench.measurements.vector import Vector
from qloom.rl import networks
from qloom.rl.td3 import TD3, Config
from qloom.stacks.jbspa import Scenario, ddpg, env, radar, runs
from qloom.stacks.jbspa.scenes import Scenes
from qloom_model.arrays import Array

_CONFIG = Config(rounds=100, episodes=32, updates_per_step=4, gamma=0.5, exploration_noise=0.2)
_SCENARIO, _TRACKER, _SEEDS = Scenario(), radar.kalman(*radar.AGILE), 5
_INPUTS, _HIDDEN, _OUTPUTS = 72, [64, 64], 21
_Trainer = tuple[Callable[[int], Any], Callable[[Array], Array]]  # a round, and the policy


def measure(seed: int) -> Iterator[Row]:
    threshold = _score(runs.round_robin)
    ours, theirs = (
        [_until(make, threshold, seed + n) for n in range(_SEEDS)] for make in (_ours, _theirs)
    )
    for what, unit, measure in [
        ("DDPG, to round robin's score", "s", lambda elapsed, _: elapsed),
        ("DDPG, a round", "s", lambda elapsed, rounds: elapsed / rounds),
    ]:
        first, second = (median(measure(*one) for one in each) for each in (ours, theirs))
        yield Row(what, unit, first, "Stable-Baselines3", second)


def _score(allocator: runs.Allocator) -> float:
    found = runs.run(_SCENARIO, Scenes.listed(_SCENARIO), runs.Method(_TRACKER, allocator), 10, [0])
    return found.metrics(_SCENARIO)["worst_bound_m"]


def _until(make: Callable[[int], _Trainer], threshold: float, seed: int) -> tuple[float, int]:
    """The seconds and rounds of training. One that never gets there counts as all its rounds."""
    with networks.on_device(seed=seed):
        (train, act), elapsed, rounds = make(seed), 0.0, 0
        while rounds < _CONFIG.rounds and (not rounds or _score(ddpg.allocator(act)) > threshold):
            began = time.perf_counter()
            train(rounds)
            elapsed, rounds = elapsed + time.perf_counter() - began, rounds + 1
    return elapsed, rounds


def _ours(seed: int) -> _Trainer:
    actor = networks.mlp([_INPUTS, *_HIDDEN, _OUTPUTS]).append(nn.Tanh())
    learner = TD3(env.Radars(_SCENARIO, _TRACKER, ddpg.decode), actor, _HIDDEN, _CONFIG)
    return lambda n: learner.run(n, np.random.default_rng([seed, n])), networks.caller(actor)


def _theirs(seed: int) -> _Trainer:
    steps, std = _CONFIG.episodes * _SCENARIO.frames, np.full(_OUTPUTS, _CONFIG.exploration_noise)
    model = DDPG(
        "MlpPolicy",
        Vector(env.Radars(_SCENARIO, _TRACKER, ddpg.decode), _CONFIG.episodes, _OUTPUTS, seed),
        learning_rate=_CONFIG.learning_rate,
        buffer_size=_CONFIG.buffer_size,
        learning_starts=steps,
        batch_size=_CONFIG.batch_size,
        tau=_CONFIG.tau,
        gamma=_CONFIG.gamma,
        gradient_steps=int(_CONFIG.updates_per_step),
        action_noise=NormalActionNoise(np.zeros(_OUTPUTS), std),
        policy_kwargs={"net_arch": _HIDDEN},
        seed=seed,
        device="cpu",
    )
    return (
        lambda _: model.learn(steps, reset_num_timesteps=False),
        lambda rows: model.predict(rows, deterministic=True)[0],
    )

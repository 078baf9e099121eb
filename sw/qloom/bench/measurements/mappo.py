"""MAPPO beside TorchRL's, on the batched UAVs, with the same networks, batches and epochs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import (
    AddStateIndependentNormalScale,
    TensorDictModule,
    set_composite_lp_aggregate,
)
from torch import nn
from torchrl.data import Composite, Unbounded
from torchrl.envs import EnvBase
from torchrl.modules import IndependentNormal, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

from qloom.bench.measurements import Row, seconds
from qloom.rl import networks
from qloom.rl.ppo import PPO, Config, with_mean
from qloom.stacks.uav import Scenario, views
from qloom.stacks.uav.env import Fleets
from qloom_model.arrays import Array

_CONFIG, _HIDDEN = Config(rounds=100, episodes=16), [64, 64]
_SCENARIO = Scenario(apart_km=0, standoff_km=0.01)  # so that no episode ends early
_SHAPE, _INPUTS = (_CONFIG.episodes, _SCENARIO.uavs), views.features(_SCENARIO)


def measure(seed: int) -> Iterator[Row]:
    with networks.on_device(seed=seed):
        rng = np.random.default_rng(seed)
        learner = PPO(Fleets(_SCENARIO), networks.mlp([_INPUTS, *_HIDDEN, 3]), _HIDDEN, _CONFIG)
        ours, theirs = seconds(lambda: learner.run(0, rng)), seconds(_theirs(rng))
    yield Row("MAPPO, a round", "s", ours, "TorchRL", theirs)


def _theirs(rng: np.random.Generator) -> Callable[[], None]:
    set_composite_lp_aggregate(False).set()
    envs, layers = _Batched(rng), networks.mlp([_INPUTS, *_HIDDEN, 3])
    heads = nn.Sequential(layers, AddStateIndependentNormalScale(3))
    actor = ProbabilisticActor(
        TensorDictModule(heads, [("agents", "obs")], [("agents", "loc"), ("agents", "scale")]),
        in_keys=[("agents", "loc"), ("agents", "scale")],
        out_keys=[("agents", "action")],
        distribution_class=IndependentNormal,
        return_log_prob=True,
    )
    critic = TensorDictModule(
        networks.mlp([2 * _INPUTS, *_HIDDEN, 1]), [("agents", "state")], [("agents", "value")]
    )
    loss = ClipPPOLoss(
        actor, critic, clip_epsilon=_CONFIG.clip, entropy_coeff=_CONFIG.entropy_weight
    )
    loss.set_keys(
        **{key: ("agents", key) for key in ("reward", "action", "value", "done", "terminated")}
    )
    loss.make_value_estimator(ValueEstimators.GAE, gamma=_CONFIG.gamma, lmbda=_CONFIG.gae_lambda)
    adam = torch.optim.Adam(loss.parameters(), _CONFIG.learning_rate, fused=True)

    def one_round() -> None:
        with torch.no_grad():
            data = envs.rollout(_SCENARIO.steps, actor, break_when_any_done=False)
            for key in "done", "terminated":
                data["next", "agents", key] = (
                    data["next", key].unsqueeze(-1).expand_as(data["next", "agents", "reward"])
                )
            loss.value_estimator(
                data,
                params=loss.critic_network_params,
                target_params=loss.target_critic_network_params,
            )
        rows, size = data.exclude("next").reshape(-1), _CONFIG.batch_size // _SCENARIO.uavs
        for _ in range(_CONFIG.epochs):
            for batch in rows[torch.randperm(len(rows))].split(size):
                parts = loss(batch)
                (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
                nn.utils.clip_grad_norm_(loss.parameters(), _CONFIG.max_grad_norm, foreach=True)
                adam.step()
                adam.zero_grad()

    return one_round


class _Batched(EnvBase):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(batch_size=_SHAPE[:1])
        self._fleets, self._rng = Fleets(_SCENARIO), rng
        self.observation_spec = _spec(obs=_INPUTS, state=2 * _INPUTS)
        self.action_spec, self.reward_spec = _spec(action=3), _spec(reward=1)

    def _reset(self, _: Any) -> Any:
        return self._packed(self._fleets.reset(_SHAPE[0], self._rng))

    def _step(self, given: Any) -> Any:
        obs, rewards, _ = self._fleets.step(given["agents", "action"].numpy())
        return self._packed(obs, reward=torch.as_tensor(rewards[..., None], dtype=torch.float32))

    def _set_seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def _packed(self, obs: Array, **more: torch.Tensor) -> Any:
        own, done = torch.from_numpy(obs), torch.zeros(_SHAPE[0], 1, dtype=torch.bool)
        agents = TensorDict({"obs": own, "state": with_mean(own), **more}, _SHAPE)
        return TensorDict({"agents": agents, "done": done, "terminated": done.clone()}, _SHAPE[:1])


def _spec(**widths: int) -> Any:
    parts = {name: Unbounded((*_SHAPE, width)) for name, width in widths.items()}
    return Composite(agents=Composite(parts, shape=_SHAPE), shape=_SHAPE[:1])

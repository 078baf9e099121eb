"""A Network that acts as a Stable-Baselines3 model's `predict(deterministic=True)` does."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from gymnasium import spaces

from qloom.networks import from_torch, masks
from qloom.networks.network import Network, Reference
from qloom.networks.operations import unsupported
from qloom.networks.spaces import Actions, Observations
from qloom.support.errors import QloomError


class Family(NamedTuple):
    """Where a kind of policy keeps what leads to its action."""

    extractor: str
    hidden: str | None  # dense layers that all have the activation
    head: str  # dense layers of which the last has none
    activation: str  # the class that it has by default


ACTOR_CRITIC = Family("pi_features_extractor", "mlp_extractor.policy_net", "action_net", "Tanh")
DQN = Family("q_net.features_extractor", None, "q_net.q_net", "ReLU")
SAC = Family("actor.features_extractor", "actor.latent_pi", "actor.mu", "ReLU")
TD3 = Family("actor.features_extractor", None, "actor.mu", "ReLU")
FAMILIES = {"common": ACTOR_CRITIC, "dqn": DQN, "sac": SAC, "td3": TD3}  # by their package


def read(model: Any) -> tuple[Network, Reference]:
    """Of an algorithm, or of its policy."""
    policy, name = getattr(model, "policy", model), f"the {type(model).__name__} model"
    if "action_masks" in inspect.signature(policy.predict).parameters:
        raise masks.trained_with(name)
    paths = dict(policy.named_modules(remove_duplicate=False))
    for part in paths.values():
        if isinstance(part, torch.nn.RNNBase):
            raise unsupported(name, type(part).__name__, "train one with no memory")
    for family in FAMILIES.values():
        if {family.head, family.hidden or ""} <= paths.keys():
            break
    else:
        raise QloomError(f"{name} is no kind that qloom knows; export its actor as a torch module")

    def body(inputs: Any) -> Any:
        for path in filter(None, family[:3]):
            inputs = paths[path](inputs)
        return inputs

    observations = Observations.of_space(policy.observation_space)
    rescale = policy.squash_output
    squash = rescale and family is not TD3  # whose head has done so already
    network = with_actions(name, policy, body, observations, policy.action_space, squash, rescale)
    return network, lambda row: policy.predict(observations.one(row), deterministic=True)[0]


def with_actions(
    name: str,
    module: torch.nn.Module,
    body: Callable[[Any], torch.Tensor],
    observations: Observations,
    space: spaces.Space[Any],
    squash: bool,
    rescale: bool,
) -> Network:
    """A policy's layers, and then what `predict` does to their outputs."""

    def call(inputs: Any) -> torch.Tensor:
        outputs = body(inputs)
        if isinstance(space, spaces.MultiBinary):  # 1 where the logit is above zero
            return torch.stack([0 * outputs, outputs], dim=-1)
        if not isinstance(space, spaces.Box):
            return outputs
        low, high = (
            torch.tensor(end.ravel()).to(outputs.device) for end in (space.low, space.high)
        )
        outputs = outputs.tanh() if squash else outputs
        return low + (outputs + 1) / 2 * (high - low) if rescale else outputs.clamp(low, high)

    network, _ = from_torch.read(name, module, observations, call)
    if isinstance(space, spaces.Box):
        return replace(network, actions=Actions(space.shape))
    return replace(network, gives_index=True).choosing(Actions.of_space(space))

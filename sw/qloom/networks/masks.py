"""Action masks. The engine takes none, so a policy that needs one is refused."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from qloom.mdp import masks
from qloom.networks.network import Network
from qloom.support.errors import QloomError
from qloom_model.arrays import Array


def trained_with(name: str) -> QloomError:
    """The refusal of a policy that was trained with masks."""
    return QloomError(
        f"{name} was trained with action masks, and a bundle takes no mask, so it would choose "
        "forbidden actions; train a policy that needs none, such as PPO with a penalty for them"
    )


def check(
    network: Network, chosen: Array, env: gymnasium.Env[Any, Any], observation: Any, info: Any
) -> None:
    """Refuse a choice that the environment forbids now, wherever it keeps its mask."""
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        found = [masks.of(env, observation, info)]
    else:  # several choices, with a mask for each or one for all
        found = [one.get("action_mask") for one in (info, observation) if isinstance(one, Mapping)]
        if env.has_wrapper_attr("action_masks"):
            found.append(env.get_wrapper_attr("action_masks")())
    places = chosen + network.actions.starts
    for mask in (np.hstack(list(one)) for one in found if one is not None):
        if mask.size == network.actions.count and mask.any() and not mask[places].all():
            raise QloomError(
                f"{network.name} chose an action that the environment's mask forbids, and a bundle "
                "takes no mask; train a policy that needs none, or give --ignore-masks if this one "
                "never used it"
            )

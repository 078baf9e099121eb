"""Action masks. The engine takes none, so a policy that needs one is refused."""

from typing import Any

import gymnasium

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
    mask, places = masks.of(env, observation, info), chosen + network.actions.starts
    if mask is None or mask.size != network.actions.count or not mask.any():
        return
    if not mask[places].all():
        raise QloomError(
            f"{network.name} chose an action that the environment's mask forbids, and a bundle "
            "takes no mask; train a policy that needs none, or give --ignore-masks if this one "
            "never used it"
        )

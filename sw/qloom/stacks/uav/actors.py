"""The actors, and the learner of each method."""

from collections.abc import Mapping, Sequence

from torch import nn

from qloom.rl import networks, ppo, td3
from qloom.rl.learner import Learner
from qloom.stacks.uav import flights
from qloom.stacks.uav.env import Guided
from qloom.stacks.uav.settings import Scenario, Training
from qloom_model.state import Array

EPISODES = 16  # in a round
_REWARD_SCALE = 1e-3  # for the critics that do not normalise their values


def actor(method: str, widths: Sequence[int]) -> nn.Sequential:
    """MAPPO's gives its mean move and its mode's logit, which is also its action when deployed."""
    layers = networks.mlp(widths, last_gain=0.1)
    return layers if "mappo" in method else layers.append(nn.Tanh())


def trained(method: str, stored: Mapping[str, Array]) -> nn.Sequential:
    return networks.loaded(actor(method, networks.widths(stored)), stored)


def learner(method: str, module: nn.Module, scenario: Scenario, training: Training) -> Learner:
    hidden, learning_rate = [training.width] * training.depth, training.learning_rate
    if "mappo" in method:
        config = ppo.Config(
            training.ppo_rounds,
            EPISODES,
            1,
            training.epochs,
            learning_rate=learning_rate,
            gamma=training.gamma,
        )
        return ppo.PPO(
            Guided(scenario, flights.annealing(method), training.guide), module, hidden, config
        )
    other = td3.Config(
        training.td3_rounds,
        EPISODES,
        1,
        method == "matd3",
        learning_rate=learning_rate,
        gamma=training.gamma,
        batch_size=64,
        buffer_size=50_000,
    )
    return td3.TD3(Guided(scenario, None, training.guide, _REWARD_SCALE), module, hidden, other)

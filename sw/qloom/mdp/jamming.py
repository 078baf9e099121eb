"""The reference problem: a synthetic table of ten threat levels and eight abstract actions."""

from typing import Any

import numpy as np

from qloom.mdp.mdp import MDP

LEVELS, ACTIONS = 10, 8
GAMMA, PENALTY = 0.8125, 2.0

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"alpha": 0.125, "gamma": GAMMA, "episodes": 12_000, "exploring_starts": False},
}


def jamming(penalty: float = PENALTY) -> MDP:
    """Start at level 9 and reach level 0, which pays 100. Any other level s costs `penalty`·s."""
    level, action, move = np.meshgrid(range(1, LEVELS), range(ACTIONS), range(4), indexing="ij")
    effect = 0.10 + 0.75 * ((3 * level + 5 * action) % 8) / 7
    shares = [0.3 * effect, 0.7 * effect, 0.6 * (1 - effect), 0.4 * (1 - effect)]
    after = np.clip(level + move - 2, 0, LEVELS - 1)
    reward = np.where(after == 0, 100, -float(penalty) * after)
    steps = np.stack([level, action, after, np.choose(move, shares), reward, after == 0], axis=-1)
    at_rest = [(0, a, 0, 1, 0, True) for a in range(ACTIONS)]
    outcomes = np.vstack([at_rest, steps.reshape(-1, 6)])
    return MDP.from_outcomes("jamming", LEVELS, ACTIONS, outcomes, np.eye(LEVELS)[-1], GAMMA)

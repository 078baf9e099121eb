"""How often default settings end within 1% of the optimum, on Gymnasium's problems and variants."""

from collections.abc import Iterator
from typing import Any

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import qloom
from qloom.bench.measurements import Row
from qloom_model.rules import RULE_NAMES

_TOY_TEXT = (
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "CliffWalking-v1",
    "CliffWalkingSlippery-v1",
    "Taxi-v4",
)
_LAKES: list[tuple[int, float, dict[str, Any]]] = [  # cells a side, the share of ice, arguments
    (4, 0.7, {}),
    (6, 0.85, {"reward_schedule": (1000, -50, -1)}),
    (7, 0.8, {"success_rate": 0.6}),
    (8, 0.8, {}),
    (8, 0.75, {"reward_schedule": (0.001, 0, 0)}),
    (9, 0.9, {"success_rate": 0.9, "reward_schedule": (5, -5, -0.05)}),
    (11, 0.85, {}),
    (14, 0.9, {}),
    (24, 0.75, {"is_slippery": False}),
]


def measure(seed: int) -> Iterator[Row]:
    problems: dict[str, tuple[str, dict[str, Any]]] = {"jamming": ("jamming", {})}
    problems |= {name: (f"gym:{name}", {}) for name in _TOY_TEXT}
    problems["Taxi in rain"] = "gym:Taxi-v4", {"is_rainy": True, "rainy_probability": 0.65}
    for n, (side, ice, arguments) in enumerate(_LAKES):
        lake = arguments | {"desc": generate_random_map(side, ice, 2000 + seed + n)}
        problems[f"Lake {n + 1}, {side} × {side}"] = "gym:FrozenLake-v1", lake
    for what, (source, arguments) in problems.items():
        report = qloom.sweep(
            source, env_kwargs=arguments, rule=list(RULE_NAMES), seed=100 + seed, seeds=10
        )
        yield Row(what, "M updates", report.runs[0]["updates"] / 1e6)
        for rule, group in zip(RULE_NAMES, report.groups, strict=True):
            yield Row(
                f"{what}, {rule}",
                "seeds of 10 within 1%",
                (group["exploring"] or group)["near_optimal_runs"],
            )

"""How often default settings end within 1% of the optimum, on Gymnasium's problems and variants."""

import sys
from collections.abc import Iterator
from typing import Any

from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import qloom
from qloom_model.state import RULES


def problems(first_map: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """A label, a source and its arguments."""
    yield "jamming", "jamming", {}
    for name in "FrozenLake", "FrozenLake8x8", "CliffWalking", "CliffWalkingSlippery":
        yield name, f"gym:{name}-v1", {}
    yield "Taxi", "gym:Taxi-v4", {}
    yield "Taxi, rain 0.65", "gym:Taxi-v4", {"is_rainy": True, "rainy_probability": 0.65}
    variants: list[tuple[int, float, dict[str, Any]]] = [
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
    for n, (size, ice, kwargs) in enumerate(variants):
        lake = kwargs | {"desc": generate_random_map(size, ice, first_map + n)}
        yield f"random lake {size} × {size} {kwargs or ''}", "gym:FrozenLake-v1", lake


def main(first_map: int = 2000) -> None:
    print("seeds of 10 within 1% for", *RULES, "| updates | problem")
    for label, source, kwargs in problems(first_map):
        report = qloom.sweep(source, env_kwargs=kwargs, rule=list(RULES), seed=100, seeds=10)
        counts = (f"{group['near_optimal_runs']:3}" for group in report.groups)
        print(*counts, f"| {report.runs[0]['updates'] / 1e6:5.0f} M | {label}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

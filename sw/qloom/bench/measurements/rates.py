"""The stacks' inner loops, which have no peer that installs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from qloom.bench.measurements import Row, seconds
from qloom.stacks import jbspa, pursuit, scheduling, uav
from qloom.stacks.jbspa import env as radar_env
from qloom.stacks.jbspa import radar, runs
from qloom.stacks.pursuit import two_step
from qloom.stacks.uav import env as uav_env
from qloom.stacks.uav import repair
from qloom_model.arrays import Array

_EPISODES = 256


def measure(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    yield Row(
        "Pursuit's six runs", "s", seconds(partial(two_step.six_runs, pursuit.Scenario(), seed))
    )
    for sensors, targets in (100, 3), (100, 30), (1000, 30):
        keys: dict[str, Any] = {
            "sensor_count": sensors,
            "extra_targets": targets - 3,
            "layout_seed": seed,
        }
        found = scheduling.evaluate(methods="exact", trials=1, **keys)["methods"]["exact"]
        yield Row(f"Exact schedule, {sensors:,} sensors × {targets}", "ms", found["decision_ms"])

    def steps_per_s(envs: Any, actions: Array) -> float:
        def play() -> None:
            envs.reset(_EPISODES, rng)
            for _ in range(envs.steps):
                envs.step(actions)

        return float(_EPISODES * envs.steps / seconds(play))

    radars = radar_env.Radars(jbspa.Scenario(), radar.kalman(*radar.AGILE))
    rate = steps_per_s(radars, rng.random((_EPISODES, 1, 8)))
    yield Row("Radar with a turn-rate EKF", "frames/s", rate)
    radars.reset(1, rng)
    for _ in range(10):
        radars.step(rng.random((1, 1, 8)))
    yield Row(
        "Exact beams and power, one instance",
        "ms",
        1000 * seconds(partial(runs.myopic, radars.radar), 999),
    )

    fleets = uav_env.Fleets(uav.Scenario())
    rate = steps_per_s(fleets, rng.normal(size=(_EPISODES, 6, 3)))
    yield Row("Six UAVs and three targets", "steps/s", rate)
    fleets.reset(1, rng)
    fleets.sim.predicted[0, 0] = fleets.sim.positions[0, 0] + (0.4, 0)
    still = partial(
        repair.repair, fleets.sim, np.zeros((1, 6, 2)), fleets.sim.active, repair.ROUNDS, rng
    )
    yield Row("One repair with annealing", "ms", 1000 * seconds(still, 999))

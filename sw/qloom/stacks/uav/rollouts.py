"""Whole episodes of any method, which go on after a violation so that all have one length."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.animation import Marks, animate
from qloom.stacks.common.findings import Picture
from qloom.stacks.uav import repair
from qloom.stacks.uav.env import Fleets
from qloom.stacks.uav.settings import Scenario
from qloom.stacks.uav.simulator import Simulator
from qloom_model.arrays import Array

_FORMATION = 2  # the scripted distance, in standoffs
_BATCH_UAVS = 1500  # whose observations stay in the processor's cache
FLAGS = {
    "singular": "a target had no radar in its mode, or only collinear ones",
    "no_safe_move": "a UAV had no safe move, and took the one with the most clearance",
}


class Rollouts(NamedTuple):
    sums: dict[str, Array]  # (episodes,) of each figure
    log_bounds: Array  # (steps,): the mean of log10
    first: list[Array]  # the first episode's places, modes and targets by step, and its jammers

    def metrics(self) -> dict[str, float]:
        """Counts are totals over the episodes."""
        te, steps = self.sums["te"], len(self.log_bounds)
        found = {
            "crlb_geomean": 10 ** (-te.mean() / steps),
            "te": te.mean(),
            "reward": self.sums["reward"].mean(),
        }
        return found | {
            name: int(self.sums[name].sum()) for name in ("violations", "repairs", *FLAGS)
        }


def annealing(method: str) -> int | None:
    """The scripts get the geometric repair alone."""
    return repair.ROUNDS if method == "mappo_sa" else 0 if "scripted" in method else None


def fly(
    scenario: Scenario,
    method: str,
    act: Callable[[Array], Array] | None,
    episodes: int,
    seed: list[int],
) -> Rollouts:
    """`act` takes rows of observations. A script has none."""
    fleets, rng = Fleets(scenario, annealing(method)), np.random.default_rng(seed)
    sums, logs, frames, size = [], np.zeros(scenario.steps), [], _BATCH_UAVS // scenario.uavs
    distance = scenario.safe_km if method == "scripted_close" else _FORMATION * scenario.standoff_km
    for begin in range(0, episodes, size):
        obs = fleets.reset(min(size, episodes - begin), rng)
        sim, sides = fleets.sim, _sides(fleets.sim)
        for step in range(scenario.steps):
            if act:
                obs = fleets.step(act(obs.reshape(-1, obs.shape[2])).reshape(*obs.shape[:2], -1))[0]
            else:
                moves = sim.predicted.take(sim.assigned, axis=1) + distance * sides - sim.positions
                fleets.fly(moves, ~sim.jams.take(sim.assigned, axis=1))
            logs[step] += np.log10(fleets.last.bound_km2).sum() / episodes
            if not begin:
                frames.append(
                    [one[0].copy() for one in (sim.positions, sim.active, sim.targets, sim.jams)]
                )
        sums.append(fleets.sums)
    joined = {name: np.concatenate([one[name] for one in sums]) for name in sums[0]}
    return Rollouts(joined, logs, list(map(np.array, zip(*frames, strict=True))))


def _sides(sim: Simulator) -> Array:
    """Unit vectors from each UAV's target to its place: on the near side, and two are 90° apart."""
    rank, own = np.divmod(np.arange(sim.scenario.uavs), sim.scenario.targets)
    group_size, start = np.bincount(own)[own], sim.predicted.take(own, axis=1)
    angles = np.arctan2(-start[..., 1], -start[..., 0]) + np.pi * ((rank + 0.5) / group_size - 0.5)
    return np.stack([np.cos(angles), np.sin(angles)], axis=2)


def pictures(found: Mapping[str, Rollouts], shown: str) -> Iterator[Picture]:
    positions, active, targets, jams = found[shown].first

    def only(points: Array, which: Array) -> Array:
        return np.where(which[..., None], points, np.nan)

    marks = [
        Marks("jammers", "#d62728", targets[:, jams[0]], 4, trail=True),
        Marks("other targets", "#1f77b4", targets[:, ~jams[0]], 4, trail=True),
        Marks("passive UAVs", "#ff9f40", only(positions, ~active), 2),
        Marks("active UAVs", "#17becf", only(positions, active), 2),
    ]
    yield Picture(f"An episode of {shown}", animate(marks, 20))
    steps = np.arange(len(positions)) + 1
    ranges = np.linalg.norm(positions[:, :, None] - targets[:, None], axis=3)
    bounds = {name: (steps, 10**one.log_bounds) for name, one in found.items()}
    nearest = {f"UAV {n}": (steps, one) for n, one in enumerate(ranges.min(axis=2).T)}
    yield Picture(
        "The bound", plots.draw(plots.Lines("", "step", "geometric mean, km²", bounds, log=True))
    )
    yield Picture(
        "That episode",
        plots.draw(plots.Lines("", "step", "km to the nearest target", nearest, log=True)),
    )

"""A learned table: from a limit, a target's predicted error and its two nearest ranges to how many
of its nearest sensors to use.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

import qloom
from qloom.mdp.mdp import MDP
from qloom.stacks.common.policies import Policy
from qloom.stacks.scheduling import loop, problem
from qloom.stacks.scheduling.problem import Problem
from qloom.stacks.scheduling.settings import Scenario, Training
from qloom.stacks.scheduling.world import World, crossing
from qloom_model.arrays import Array

MAX_SENSORS = 4
_LEVELS = 0.8, 0.9, 1, 1.1, 1.2  # the table's limits, over the scenario's
_BINS = 8, 16, 16
_PENALTY = 6  # for passing the limit, in looks
_GAMMA, _UPDATES = 0.8, 6_000_000
_STEPS, _PAIRS = 100, 200_000  # of a track, and of tracks and sensors in one run


def scheduler(
    policy: Policy | Mapping[str, Array], level: int, act: Callable[[Array], Any] | None = None
) -> loop.Scheduler:
    """At one of the table's limits. `act`, such as a bundle's, takes rows of four indices."""
    q = policy["q"]
    choose = act or (lambda states: q[tuple(states.T)].argmax(axis=1))

    def decide(instance: Problem, _: np.random.Generator) -> tuple[Array, bool]:
        states = np.c_[np.full(len(instance.prior), level), _binned(_features(instance), policy)]
        return problem.nearest(instance, choose(states) + 1), True

    return loop.Scheduler(decide, float(policy["limits_m"][level]))


def level(policy: Policy, scenario: Scenario) -> int:
    """That of the table's limit nearest to the scenario's."""
    return int(np.abs(policy["limits_m"] - scenario.limit_m).argmin())


def notes(policy: Policy, scenario: Scenario) -> list[str]:
    limit_m = policy["limits_m"][level(policy, scenario)]
    note = f"The table works to {limit_m:.4g} m, the nearest limit that it was trained for."
    return [] if np.isclose(limit_m, scenario.limit_m) else [note]


def learn(scenario: Scenario, training: Training) -> tuple[dict[str, Array], list[Any]]:
    """The policy's arrays, and each limit's report.

    Random choices on random tracks give a table of outcomes, which the core then learns from.
    """
    features, actions, looks, bounds_km2 = _experience(scenario, training)
    arrays = {"limits_m": scenario.limit_m * np.array(_LEVELS)}
    for axis, bins in enumerate(_BINS):
        shares = np.arange(1, bins) / bins
        arrays[f"edges_{axis}_km"] = np.quantile(features[..., axis], shares, method="lower")
    states = np.ravel_multi_index(tuple(np.moveaxis(_binned(features, arrays), -1, 0)), _BINS)
    pairs, count = (states[:-1] * MAX_SENSORS + actions[:-1]).ravel(), int(np.prod(_BINS))
    steps = *np.divmod(pairs, MAX_SENSORS), states[1:].ravel(), 1 / np.bincount(pairs)[pairs]
    tables, reports, backend, seed = [], [], training.backend, training.seed
    for limit_m in arrays["limits_m"]:
        rewards = -looks - _PENALTY * (bounds_km2 > (limit_m / 1000) ** 2)
        outcomes = np.c_[*steps, rewards[:-1].ravel(), np.zeros(len(pairs))]
        mdp = MDP.from_outcomes("scheduling", count, MAX_SENSORS, outcomes, None, _GAMMA)
        reports.append(qloom.train(mdp, backend=backend, seed=seed, updates=_UPDATES, actors=16))
        # A state that was not met with every action acts like the nearest that was met best.
        tried = mdp.allowed.sum(axis=1).reshape(_BINS)
        near = ndimage.distance_transform_edt(
            tried < tried.max(), return_distances=False, return_indices=True
        )
        tables.append(reports[-1].q.reshape(*_BINS, MAX_SENSORS)[tuple(near)])
    return arrays | {"q": np.asarray((np.array(tables) * 64).round() / 64, np.float32)}, reports


def _features(instance: Problem) -> Array:
    """(targets, 3) in km: the predicted bound and two ranges, of which one may be infinite."""
    first, ranges = instance.first[:-1], np.r_[instance.range_km, np.inf]
    second = np.where(np.diff(instance.first) > 1, ranges[first + 1], np.inf)
    return np.stack([np.sqrt(instance.prior[:, -1]), ranges[first], second], axis=1)


def _binned(features: Array, policy: Policy | Mapping[str, Array]) -> Array:
    """The number of edges that each is at or above."""
    parts = (np.digitize(features[..., n], policy[f"edges_{n}_km"]) for n in range(len(_BINS)))
    return np.stack(list(parts), axis=-1)


def _experience(scenario: Scenario, training: Training) -> list[Array]:
    """Each is (steps, tracks, ...): the features, the action, the looks made and the bound."""
    rng, found = np.random.default_rng(training.seed), []
    plain = replace(scenario, capacity=10_000, steps=_STEPS, hold=1, filter="ekf")
    size = min(10_000, _PAIRS // (len(plain.sensors) or plain.sensor_count))
    for begin in range(0, training.tracks, size):
        world = World.of(plain, crossing(plain, min(size, training.tracks - begin), rng))
        actions = list[Array]()

        def decide(instance: Problem, _: Any, actions: list[Array] = actions) -> tuple[Array, bool]:
            actions.append(rng.choice(MAX_SENSORS, len(instance.prior), p=(0.4, 0.3, 0.15, 0.15)))
            return problem.nearest(instance, actions[-1] + 1), True

        run = loop.run(world, loop.Scheduler(decide), (training.seed, begin), keep=True)
        looks = [(chosen >= 0).sum(axis=1) for chosen in run.chosen]
        found.append((list(map(_features, run.problems)), actions[-_STEPS:], looks, run.bound_km2))
    return [np.concatenate(parts, axis=1) for parts in zip(*found, strict=True)]

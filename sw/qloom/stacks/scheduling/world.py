"""A scenario as arrays: its sensors, its true tracks and its filter. Units are km and s."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from qloom import tracking
from qloom.stacks.scheduling.settings import Scenario
from qloom.tracking.belief import Filter
from qloom_model.arrays import Array


@dataclass(frozen=True, eq=False)
class World:
    scenario: Scenario
    sensors: Array  # (sensors, 2)
    costs: Array  # (sensors,)
    truth: Array  # (steps + 1, targets, 4)
    turns: Array  # (steps, targets), as the filter knows them
    motion: tracking.Motion

    @classmethod
    def of(cls, scenario: Scenario, targets: Array | None = None) -> Self:
        """`targets` are rows of a Target's fields, in place of the scenario's."""
        s, (layout, tracks) = scenario, np.random.default_rng(scenario.layout_seed).spawn(2)
        sensors = np.array([astuple(sensor) for sensor in s.sensors])
        if not s.sensors:
            sensors = layout.random((s.sensor_count, 3)) * (s.side_km, s.side_km, 1)
            sensors[:, 2] = sensors[:, 2] + 0.5 if s.costs == "random" else 1
        if targets is None:
            listed = np.reshape([astuple(target) for target in s.targets], (-1, 7))
            targets = np.r_[listed, crossing(s, s.extra_targets, tracks)]
        middles = (np.arange(s.steps)[:, None] + 0.5) * s.interval_s
        turns = np.radians(targets[:, 4]) * ((targets[:, 5] <= middles) & (middles < targets[:, 6]))
        noise = np.diag([s.position_noise_km2, s.velocity_noise_km2_s2] * 2)
        motion, truth = tracking.Motion(s.interval_s, noise), [targets[:, [0, 2, 1, 3]]]
        for turn in turns:
            truth.append(motion.moved(truth[-1], turn))
        places, costs = sensors[:, :2].copy(), sensors[:, 2].copy()
        return cls(s, places, costs, np.array(truth), turns * s.knows_turns, motion)

    @property
    def precision(self) -> Array:
        """Of a look's range, bearing and range rate."""
        return np.array([self.scenario.range_error_km**-2, self.scenario.bearing_error_rad**-2, 0])

    @property
    def first_covariance(self) -> Array:
        return np.diag([self.scenario.first_position_km2, self.scenario.first_velocity_km2_s2] * 2)

    @property
    def coverage(self) -> float:
        """The share of the area that some sensor sees."""
        low, high = area(self.scenario)
        places = low + (np.indices((200, 200)).reshape(2, -1).T + 0.5) * (high - low) / 200
        return float((KDTree(self.sensors).query(places)[0] <= self.scenario.reach_km).mean())

    def filter(self, starts: Array, rng: np.random.Generator) -> Filter:
        """The scenario's, as wrong about the true `starts` as its first covariance says."""
        s, covariance = self.scenario, self.first_covariance
        belief = rng.normal(starts, np.sqrt(covariance.diagonal())), covariance, self.motion
        if s.filter in ("ekf", "ukf"):
            return (tracking.EKF if s.filter == "ekf" else tracking.UKF)(*belief)
        if s.filter == "bootstrap":
            return tracking.ParticleFilter(*belief, s.particles, rng)
        swarm = tracking.Swarm(s.filter != "pso", stop=s.swarm_stop, corrected="_" in s.filter)
        return tracking.SwarmFilter(*belief, s.particles, rng, swarm=swarm)


def area(scenario: Scenario) -> tuple[Array, Array]:
    """Its lowest and highest corners: the square, or the box half a reach around listed sensors."""
    if not scenario.sensors:
        return np.zeros(2), np.full(2, scenario.side_km)
    places, margin = np.array([astuple(one)[:2] for one in scenario.sensors]), scenario.reach_km / 2
    return places.min(axis=0) - margin, places.max(axis=0) + margin


def crossing(scenario: Scenario, count: int, rng: np.random.Generator) -> Array:
    """Targets that fly straight between two random places in the area."""
    first, last = rng.uniform(*area(scenario), (2, count, 2))
    velocity = (last - first) / (scenario.steps * scenario.interval_s)
    return np.hstack([first, velocity, np.zeros((count, 3))])

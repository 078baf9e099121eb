"""A 200-particle filter beside Stone Soup's, on a straight target and the same looks."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np
from stonesoup.models.measurement.nonlinear import CartesianToBearingRange
from stonesoup.models.transition.linear import LinearGaussianTimeInvariantTransitionModel
from stonesoup.predictor.particle import ParticlePredictor
from stonesoup.resampler.particle import SystematicResampler
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import ParticleState
from stonesoup.updater.particle import ParticleUpdater

from qloom import tracking
from qloom.bench.measurements import Row, seconds
from qloom.stacks.scheduling import Scenario
from qloom.stacks.scheduling.world import World


def measure(seed: int) -> Iterator[Row]:
    world, rng, now = World.of(Scenario()), np.random.default_rng(seed), datetime.datetime.min
    truth, origin = world.truth[:, :1], np.full((1, 2), 20.0)
    looks = [tracking.Looks.at(state, origin, world.precision, rng) for state in truth[1:]]
    prior = truth[0], world.first_covariance, world.motion
    noise = np.diag(1 / world.precision[[1, 0]])
    sensor = CartesianToBearingRange(4, (0, 2), noise, translation_offset=origin.T)
    times = [now + datetime.timedelta(seconds=n + 1) for n in range(len(looks))]
    measured = [
        Detection(look.value[0, 0, [1, 0]], at) for look, at in zip(looks, times, strict=True)
    ]
    motion = LinearGaussianTimeInvariantTransitionModel(
        transition_matrix=world.motion.moved(np.eye(4)).T, covariance_matrix=world.motion.noise
    )
    predictor, updater = ParticlePredictor(motion), ParticleUpdater(sensor, SystematicResampler())

    def ours() -> Iterator[Any]:
        belief = tracking.ParticleFilter(*prior, seed=rng)
        for look in looks:
            belief.predict()
            belief.update(look)
            yield belief.mean[0]

    def theirs() -> Iterator[Any]:
        particles = StateVectors(tracking.ParticleFilter(*prior, seed=rng).particles[0].T)
        state = ParticleState(particles, log_weight=np.full(200, -np.log(200)), timestamp=now)
        for one in measured:
            state = updater.update(SingleHypothesis(predictor.predict(state, one.timestamp), one))
            yield np.array(state.mean, float).ravel()

    steps = 1000 * seconds(lambda: list(ours())), 1000 * seconds(lambda: list(theirs()))
    yield Row(
        "A particle filter's step", "ms", steps[0] / len(looks), "Stone Soup", steps[1] / len(looks)
    )
    paths = (np.array([list(one()) for _ in range(20)]) for one in (ours, theirs))
    errors = [1000 * (2 * np.mean((path - truth[1:, 0])[..., ::2] ** 2)) ** 0.5 for path in paths]
    yield Row("Its position error", "m", errors[0], "Stone Soup", errors[1])

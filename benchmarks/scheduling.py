"""The schedulers and filters beside mealpy and Stone Soup, and the pursuit paper's six runs."""

import datetime
import time
from collections.abc import Callable
from typing import Any

import mealpy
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
from qloom.stacks import pursuit, scheduling
from qloom.stacks.pursuit import two_step
from qloom.stacks.scheduling import exact, loop, problem, schedulers
from qloom.stacks.scheduling.world import World


def milliseconds(call: Callable[[], Any], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - began))
    return float(np.median(times))


def filters(world: World) -> None:
    """The straight target, seen from the middle of the area."""
    truth, origin = world.truth[:, :1], np.full((1, 2), 20.0)
    rng, now = np.random.default_rng(0), datetime.datetime.min
    looks = [tracking.Looks.at(state, origin, world.precision, rng) for state in truth[1:]]
    fresh = truth[0], world.first_covariance, world.motion
    sensor = CartesianToBearingRange(
        4, (0, 2), np.diag(1 / world.precision[[1, 0]]), translation_offset=origin.T
    )
    times = [now + datetime.timedelta(seconds=n + 1) for n in range(len(looks))]
    seen = [Detection(look.value[0, 0, [1, 0]], at) for look, at in zip(looks, times, strict=True)]
    motion = LinearGaussianTimeInvariantTransitionModel(
        transition_matrix=world.motion.moved(np.eye(4)).T, covariance_matrix=world.motion.noise
    )
    predictor, updater = ParticlePredictor(motion), ParticleUpdater(sensor, SystematicResampler())

    def ours() -> Any:
        belief = tracking.ParticleFilter(*fresh)
        for look in looks:
            belief.predict()
            belief.update(look)
            yield belief.mean[0]

    def theirs() -> Any:
        cloud = StateVectors(tracking.ParticleFilter(*fresh).particles[0].T)
        state = ParticleState(cloud, log_weight=np.full(200, -np.log(200)), timestamp=now)
        for one in seen:
            state = updater.update(SingleHypothesis(predictor.predict(state, one.timestamp), one))
            yield np.array(state.mean, float).ravel()

    for name, follow in ("qloom", ours), ("Stone Soup", theirs):
        error = np.sqrt(2 * np.mean((list(follow()) - truth[1:, 0])[:, ::2] ** 2))
        step = milliseconds(lambda follow=follow: list(follow())) / len(looks)
        print(f"200 particles, {name}: {step:.3f} ms a step, {1000 * error:.0f} m")


def herds(world: World) -> None:
    """mealpy is given qloom's compiled objective."""
    problems = loop.run(world, schedulers.solver(0), [0], keep=True).problems[::10]
    for kind, count in (mealpy.EHO.OriginalEHO, 50), (mealpy.ABC.OriginalABC, 25):
        shares, began = [], time.perf_counter()
        for posed in problems:
            room = np.empty(len(posed.sensor), bool), np.empty(posed.sensors, np.int64)
            task = {
                "obj_func": lambda keys, posed=posed, room=room: problem.decode(posed, keys, *room),
                "bounds": mealpy.FloatVar(np.zeros(len(room[0])), np.ones(len(room[0]))),
                "minmax": "max",
                "log_to": None,
            }
            best = kind(50, count).solve(task, seed=0).target.fitness
            shares.append(best / problem.score(posed, exact.solve(posed)[0]))
        each = 1000 * (time.perf_counter() - began) / len(problems)
        print(f"mealpy's {kind.__name__}: {each:.0f} ms, {np.mean(shares):.4f} of exact")


def main() -> None:
    world = World.of(scheduling.Scenario())
    filters(world)
    herds(world)
    large = {"sensor_count": 1000, "extra_targets": 27, "layout_seed": 101}
    for keys in {}, large, large | {"side_km": 126}, large | {"sensor_count": 100}:
        found = scheduling.evaluate(methods=["exact", "least_energy", "ieho"], trials=1, **keys)
        for name, row in found["methods"].items():
            print(
                keys,
                name,
                {key: round(row[key], 3) for key in ("decision_ms", "fitness", "unproved")},
            )
    print(f"Six runs: {milliseconds(lambda: two_step.six_runs(pursuit.Scenario(), 0)):.0f} ms")


if __name__ == "__main__":
    main()

"""The paper's comparisons of filters, each on the same looks from the nearest sensor."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from qloom import tracking
from qloom.stacks.common import plots
from qloom.stacks.common.findings import Claim, Picture, Table
from qloom.stacks.scheduling.settings import FILTERS
from qloom.stacks.scheduling.world import World
from qloom.support.parallel import Pool
from qloom_model.arrays import Array

_TRIALS, _MAX_TARGETS, _MAX_STEPS = 20, 3, 200
_STOPS = 0.1, 0.3, 0.5, 0.6, 0.73, 0.85, 0.95, 0.99
_MODELS = {"turns known": True, "turns unknown": False}
_TIMED = "ekf", "bootstrap", "bso", "pso"


@dataclass(frozen=True)
class Comparison:
    """Errors are (steps, targets) of the mean square over trials, in m²."""

    errors: dict[str, dict[str, Array]]  # by model and filter
    by_stop: dict[str, list[Array]]  # of the beetles, by model
    seconds: dict[int, dict[str, float]]  # for a run on one target, by particles and filter

    @classmethod
    def of(cls, world: World, seed: int) -> "Comparison":
        def errors(keys: dict[str, object]) -> Array:
            return _track(world, seed, _TRIALS, _MAX_TARGETS, **keys)[0]

        def timed(**keys: object) -> float:
            return min(_track(world, seed, 1, 1, **keys)[1] for _ in range(5))

        seconds = {
            n: {name: timed(filter=name, particles=n) for name in _TIMED} for n in (100, 200)
        }
        cases: list[dict[str, object]] = [{"filter": name} for name in FILTERS]
        cases += [{"filter": "bso", "swarm_stop": stop} for stop in _STOPS]
        tasks = {
            (model, n): partial(errors, keys | {"knows_turns": known})
            for model, known in _MODELS.items()
            for n, keys in enumerate(cases)
        }
        done = Pool().all(tasks)
        found = {model: [done[model, n] for n in range(len(cases))] for model in _MODELS}
        return cls(
            {model: dict(zip(FILTERS, row, strict=False)) for model, row in found.items()},
            {model: row[len(FILTERS) :] for model, row in found.items()},
            seconds,
        )

    def tables(self) -> dict[str, Table]:
        return {
            "Table 1: milliseconds to filter one target's run": {
                f"{count} particles": {name: 1000 * time for name, time in row.items()}
                for count, row in self.seconds.items()
            },
            "Position RMSE of each filter, m": {
                f"target {target + 1}, {model}": {
                    name: _rmse(one[:, target]) for name, one in row.items()
                }
                for model, row in self.errors.items()
                for target in range(row["ekf"].shape[1])
            },
            "Position RMSE by the beetles' stop threshold, m": {
                model: {str(stop): _rmse(one) for stop, one in zip(_STOPS, row, strict=True)}
                for model, row in self.by_stop.items()
            },
        }

    def claims(self) -> Iterator[Claim]:
        known = {
            name: _rmse(self.errors["turns known"][name])
            for name in ("bso_corrected", "bso", "ekf", "ukf")
        }
        measured = ", ".join(f"{name} {error:.0f} m" for name, error in known.items())
        claim = "The beetle filter is more accurate than the EKF and the UKF"
        yield Claim(claim, "bso" in min(known, key=known.__getitem__), measured)
        times = np.array([self.seconds[200][name] for name in _TIMED])
        measured = ", ".join(f"{1000 * time:.2g}" for time in times) + " ms; 5% counts as a tie"
        claim = "From the fastest, the filters are ekf, bootstrap, bso and pso"
        yield Claim(claim, bool((times[1:] > 1.05 * times[:-1]).all()), measured)
        errors = {model: np.array(list(map(_rmse, row))) for model, row in self.by_stop.items()}
        above = {model: row[_STOPS.index(0.73)] / row.min() - 1 for model, row in errors.items()}
        measured = ", ".join(
            f"{share:.0%} above the best with {model}" for model, share in above.items()
        )
        yield Claim(
            "A stop threshold of 0.73 is within 2% of the best",
            bool(max(above.values()) < 0.02),
            measured,
        )

    def picture(self) -> Picture:
        panels = [
            plots.Lines(
                model.capitalize(),
                "step",
                "position RMSE, m",
                {
                    name: (np.arange(len(one)) + 1, one.mean(axis=1) ** 0.5)
                    for name, one in row.items()
                },
                log=model == "turns unknown",
            )
            for model, row in self.errors.items()
        ]
        stops = {model: (_STOPS, list(map(_rmse, row))) for model, row in self.by_stop.items()}
        panels.append(
            plots.Lines("The beetles' stop threshold", "", "position RMSE, m", stops, ".-")
        )
        note = f"Over {_TRIALS} trials of the first targets, each seen by its nearest sensor."
        return Picture("The filters", plots.draw(*panels), note)


def _rmse(squares: Array) -> float:
    return float(squares.mean() ** 0.5)


def _track(
    world: World, seed: int, trials: int, targets: int, **keys: object
) -> tuple[Array, float]:
    """The mean square errors, and the filter's seconds."""
    few = replace(world.scenario, targets=world.scenario.targets[:targets])
    few = replace(few, extra_targets=min(few.extra_targets, targets - len(few.targets)))
    world = World.of(replace(few, **keys))  # type: ignore[arg-type]
    truth, turns = (
        one[:_MAX_STEPS].repeat(trials, axis=1) for one in (world.truth[1:], world.turns)
    )
    filter_rng, look_rng = np.random.default_rng(seed).spawn(2)
    belief = world.filter(world.truth[0].repeat(trials, axis=0), filter_rng)
    origins = world.sensors[KDTree(world.sensors).query(truth[..., ::2])[1]]
    squares = []
    seconds = 0.0
    for states, turn, origin in zip(truth, turns, origins, strict=True):
        looks = tracking.Looks.at(states, origin[:, None], world.precision, look_rng)
        began = time.perf_counter()
        belief.predict(turn)
        belief.update(looks)
        seconds += time.perf_counter() - began
        squares.append(((belief.mean - states)[:, ::2] ** 2).sum(axis=1))
    return 1e6 * np.reshape(squares, (len(truth), -1, trials)).mean(axis=2), seconds

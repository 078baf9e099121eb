"""The Python interface to solving and training, which the command line calls."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qloom.api import sources
from qloom.api.sources import Source
from qloom.hw.driver import Driver
from qloom.hw.serial_port import SerialPort
from qloom.mdp import solver
from qloom.mdp.encoding import Labels
from qloom.support import output, resuming
from qloom.support.errors import QloomError
from qloom.support.parallel import Pool
from qloom.support.stored import plain
from qloom.tabular import report, training
from qloom.tabular.backends import Hardware
from qloom.tabular.report import Report
from qloom.tabular.results import Result
from qloom.tabular.settings import SEEDS, Settings
from qloom_model.arrays import Array

_MAX_RUNS, _MAX_SWEEP_CELLS = 1 << 16, 1 << 27


@dataclass(frozen=True)
class Solved:
    """An exact solution. Rows and columns are in the order of `states` and `actions`."""

    gamma: float
    optimal_value: float  # from the start
    values: Array
    policy: Array  # labels of actions, and None for a state that has none
    q: Array = field(repr=False)  # −inf for a missing action
    states: Labels
    actions: Labels
    reward_range: tuple[float, float]  # the lowest and the highest reward of one step
    ignored: tuple[str, ...]  # the columns or arrays of the input that play no part
    rowless: tuple[Any, ...]  # the states that end an episode because they have no rows
    time_limit: int | None  # the steps after which the environment cuts an episode
    value_within_limit: float | None  # the best value from the start in so many steps


def solve(source: Any, gamma: float | None = None, **options: Any) -> Solved:
    """The exact values and policy of a problem. `options` are the fields of `Source`."""
    where, others = Source.split(source, options)
    for name in others:
        raise QloomError(f"solve has no option {name!r}; leave it out")
    checked, mdp = Settings(gamma=gamma), where.table()
    best = solver.solve(mdp, checked.gamma)
    policy = np.array(report.labelled_policy(best.policy, mdp.allowed, mdp.action_labels), object)
    if isinstance(mdp.action_labels.names, range) and mdp.allowed.any(axis=1).all():
        policy = policy.astype(int)
    return Solved(
        best.gamma,
        best.optimal_value,
        best.values,
        policy,
        best.q,
        mdp.state_labels,
        mdp.action_labels,
        (float(mdp.reward.min()), float(mdp.reward.max())),
        mdp.ignored,
        mdp.rowless,
        mdp.time_limit,
        solver.within_limit(mdp, best.gamma),
    )


def train(
    source: Any,
    out: str | Path | None = None,
    *,
    preset: str | None = None,
    port: str | None = None,
    force: bool = False,
    **settings: Any,
) -> Report:
    """Train one table, and save it in the folder `out` if one is given.

    `settings` are the fields of `Settings` and of `Source`. `train(**report.settings)` repeats a
    run. With `port`, the board on that serial port does the training.
    """
    where, settings = Source.split(source, settings)
    run = Settings.of(_given(source, preset, bool(port), settings))
    with _hardware(port, None, out, force) as hardware:
        return _saved(_train(report.of_run, [run], where, hardware), out, force)


def sweep(
    source: Any,
    out: str | Path | None = None,
    *,
    seeds: int | None = None,
    lanes: int | None = None,
    tables: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    preset: str | None = None,
    port: str | None = None,
    force: bool = False,
    **settings: Any,
) -> Report:
    """Train every combination of the settings given as lists, on `seeds` seeds from `seed` up.

    Each run equals the `train` with its settings. With `lanes`, a simulated core of so many lanes
    does the training. With `tables`, the settings are those of the jamming study's Tables 1 to 5.
    With `out`, a sweep that was stopped goes on from where it was.
    """
    pool = Pool(workers, scheduler)
    for name, number in ("seeds", seeds), ("lanes", lanes):
        if number is not None and not (isinstance(number, int | np.integer) and number >= 1):
            raise QloomError(f"{name} is {number!r}; give a whole number from 1 up")
    where, settings = Source.split(source, settings)
    if tables:
        if where != Source("jamming"):
            raise QloomError(
                "the tables are of jamming as it stands; give no other problem or start"
            )
        from qloom.tabular import jamming_tables as study  # its plots are slow to load

        seeds, settings = seeds or study.SEEDS, study.settings(settings)
    seeds = seeds or SEEDS
    schedules = {
        setting.name for setting in fields(Settings) if setting.metadata["kind"] == "schedule"
    }
    axes = {
        name: list(values)
        if isinstance(values, list | range | np.ndarray)
        or (isinstance(values, tuple) and name not in schedules)
        else [values]
        for name, values in _given(source, preset, bool(port or lanes), settings).items()
    }
    if not 0 < (count := seeds * math.prod(map(len, axes.values()))) <= _MAX_RUNS:
        raise QloomError(f"the sweep has {count:,} runs; give from 1 to {_MAX_RUNS:,}")
    grid = [
        Settings.of(dict(zip(axes, point, strict=True)))
        for point in itertools.product(*axes.values())
    ]
    runs = dict.fromkeys(
        replace(point, seed=point.seed + n) for point in grid for n in range(seeds)
    )
    keys = {"kind": "sweep", **where.recorded(""), **axes, "seeds": seeds, "lanes": lanes}
    keeping = nullcontext() if out is None else resuming.checkpoints(Path(out), keys)
    with _hardware(port, lanes, out, force) as hardware, keeping as kept:
        trainer = partial(training.train, pool=pool, kept=kept)
        if tables:
            return _saved(study.redo(grid, seeds, hardware, trainer), out, force)
        return _saved(_train(report.of_sweep, list(runs), where, hardware, trainer), out, force)


def _given(
    source: Any, preset: str | None, on_rtl: bool, settings: Mapping[str, Any]
) -> dict[str, Any]:
    implied = {"backend": "rtl"} if on_rtl else {}
    return implied | sources.with_preset(source, preset, settings)


@contextmanager
def _hardware(
    port: str | None, lanes: int | None, out: str | Path | None, force: bool
) -> Iterator[Hardware]:
    """The board or the lanes, once it is sure that the result can be saved."""
    if out is not None:
        output.check(Path(out), force)
    with closing(SerialPort(port)) if port else nullcontext() as line:
        yield Hardware(Driver(line) if line else None, lanes and int(lanes))


def _train(
    write_up: Callable[[Result, Mapping[str, Any]], Report],
    runs: list[Settings],
    where: Source,
    hardware: Hardware,
    trainer: Callable[..., Result] = training.train,
) -> Report:
    problem = where.load()
    if len(runs) * problem.states * problem.actions > _MAX_SWEEP_CELLS:
        raise QloomError(
            f"{len(runs):,} tables of {problem.name} exceed {_MAX_SWEEP_CELLS:,} cells; sweep fewer"
        )
    done = write_up(trainer(problem, runs, hardware), where.recorded(problem.name))
    left_out = {key: getattr(problem, key, ()) for key in ("ignored", "rowless")}
    return replace(done, data=done.data | plain(left_out))


def _saved(done: Report, out: str | Path | None, force: bool) -> Report:
    if out is not None:
        done.save(out, force)
    return done

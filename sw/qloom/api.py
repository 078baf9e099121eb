"""The Python interface, which the command line calls."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from qloom import output, sources
from qloom.errors import QloomError
from qloom.hw.driver import Driver
from qloom.hw.serial_port import SerialPort
from qloom.mdp import solver
from qloom.mdp.solver import Solution
from qloom.tabular import report, training
from qloom.tabular.backends import Hardware
from qloom.tabular.report import Report
from qloom.tabular.results import Result
from qloom.tabular.settings import SEEDS, Settings

_MAX_RUNS, _MAX_SWEEP_CELLS = 1 << 16, 1 << 27


def solve(
    source: Any,
    gamma: float | None = None,
    *,
    start: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Solution:
    """The exact `values`, `q`, `policy` and `optimal_value` of a problem.

    `source` is `"jamming"`, `"gym:ID"`, `"gym:module:ID"` or a Gymnasium environment.
    """
    checked = Settings(gamma=gamma)
    return solver.solve(sources.load(source, env_kwargs, start), checked.gamma)


def train(
    source: Any,
    out: str | Path | None = None,
    *,
    start: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    preset: str | None = None,
    port: str | None = None,
    force: bool = False,
    **settings: Any,
) -> Report:
    """Train one table, and save it in the folder `out` if one is given.

    `settings` are the fields of `Settings`. `train(**report.settings)` repeats a run.
    With `port`, the board on that serial port does the training.
    """
    run = Settings.of(_given(source, preset, bool(port), settings))
    with _hardware(port, None, out, force) as hardware:
        return _saved(_train(report.of_run, [run], source, env_kwargs, start, hardware), out, force)


def sweep(
    source: Any,
    out: str | Path | None = None,
    *,
    seeds: int | None = None,
    lanes: int | None = None,
    tables: bool = False,
    start: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    preset: str | None = None,
    port: str | None = None,
    force: bool = False,
    **settings: Any,
) -> Report:
    """Train every combination of the settings given as lists, on `seeds` seeds from `seed` up.

    Each run equals the `train` with its settings. With `lanes`, a simulated core of so many lanes
    does the training. With `tables`, the settings are those of the jamming study's Tables 1 to 5.
    """
    for name, number in ("seeds", seeds), ("lanes", lanes):
        if number is not None and not (isinstance(number, int | np.integer) and number >= 1):
            raise QloomError(f"{name} is {number!r}; give a whole number from 1 up")
    if tables:
        from qloom.stacks.jamming import tables as study  # its plots are slow to load

        seeds, settings = seeds or study.SEEDS, study.settings(source, env_kwargs, start, settings)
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
    with _hardware(port, lanes, out, force) as hardware:
        if tables:
            return _saved(study.redo(grid, seeds, hardware), out, force)
        done = _train(report.of_sweep, list(runs), source, env_kwargs, start, hardware)
        return _saved(done, out, force)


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
    source: Any,
    env_kwargs: Mapping[str, Any] | None,
    start: int | None,
    hardware: Hardware,
) -> Report:
    mdp = sources.load(source, env_kwargs, start)
    if len(runs) * mdp.states * mdp.actions > _MAX_SWEEP_CELLS:
        raise QloomError(
            f"{len(runs):,} tables of {mdp.name} exceed {_MAX_SWEEP_CELLS:,} cells; sweep fewer"
        )
    # An object's name alone would load another problem, so it is recorded in a form that cannot.
    name = source if isinstance(source, str) else f"a Python object ({mdp.name})"
    problem = {"source": name, "env_kwargs": env_kwargs or {}, "start": start}
    return write_up(training.train(mdp, runs, hardware), problem)


def _saved(done: Report, out: str | Path | None, force: bool) -> Report:
    if out is not None:
        done.save(out, force)
    return done

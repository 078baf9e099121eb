"""Where a job runs: on the model, on the Verilated core, or on a board."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import Protocol

from qloom.errors import QloomError
from qloom.hw.driver import Driver
from qloom.hw.parameters import Parameters
from qloom.hw.verilated import Verilated
from qloom.mdp.mdp import MDP
from qloom.tabular import alias
from qloom.tabular.settings import Settings
from qloom_model.core import Core
from qloom_model.state import Job, Snapshot


class Backend(Protocol):
    """A core, real or modelled, with a job loaded."""

    def run(self, update_limit: int) -> None:
        """Train until each learner, or the team, has so many updates or the limit of episodes."""

    def snapshot(self) -> Snapshot:
        """Read everything back."""


@dataclass(frozen=True)
class Hardware:
    """What the rtl backend runs on: a board, or else a Verilated core of so many lanes."""

    board: Driver | None = None
    lanes: int | None = None


class Backends:
    """The backends for one problem."""

    def __init__(self, mdp: MDP, hardware: Hardware) -> None:
        self._board, self._lanes = hardware.board, hardware.lanes
        self._problem = mdp.states, mdp.actions, int(alias.widths(mdp.outcome_counts).sum())
        self.at_once = 1 if self._board else len(os.sched_getaffinity(0))  # jobs
        self.cancel = Event()  # ends the jobs that other threads are running

    def admit(self, runs: Sequence[Settings]) -> Sequence[Settings]:
        """The runs, at the board's width. Refuses what the RTL cannot hold, before any solving."""
        on_rtl = [run for run in runs if run.backend == "rtl"]
        if self._lanes and (self._board or not on_rtl):
            raise QloomError("lanes are for the simulated rtl backend; leave them out")
        if self._board is None:
            for run in {run.actors: run for run in on_rtl}.values():
                self._size(run)
            return runs
        if len(on_rtl) < len(runs):
            raise QloomError("a board runs the rtl backend; leave out the port or the backend")
        runs = [replace(run, q_bits=run.q_bits or self._board.size.q_bits) for run in runs]
        for actors, q_bits in {(run.actors, run.q_bits or 0) for run in runs}:
            self._board.size.check_holds(*self._problem, actors or 1, q_bits, bool(actors))
        return runs

    def capacity(self, settings: Settings) -> int:
        """How many runs one job may have."""
        if settings.actors:
            return 1
        return self._size(settings).learners if settings.backend == "rtl" else Parameters.slots

    def load(self, settings: Settings, job: Job) -> Backend:
        """A backend that holds the job, with all compiling done."""
        if settings.backend == "rtl":
            driver = self._board or Driver(Verilated(self._size(settings), self.cancel))
            driver.load(job)
            return driver
        core = Core(job)
        core.run(0)
        return core

    def _size(self, settings: Settings) -> Parameters:
        if self._board:
            return self._board.size
        q_bits = settings.q_bits or Parameters.q_bits
        return Parameters.fitting(*self._problem, q_bits, settings.actors or 0, self._lanes or 1)

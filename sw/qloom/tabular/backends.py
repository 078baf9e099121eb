"""Where a job runs: on the model, on the Verilated core, or on a board."""

from collections.abc import Sequence
from dataclasses import replace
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
        """Train until each learner has made so many updates, or reached the episode limit."""

    def snapshot(self) -> Snapshot:
        """Read everything back."""


class Backends:
    """The backends for one problem. A board, if there is one, stands in for Verilator."""

    def __init__(self, mdp: MDP, board: Driver | None) -> None:
        self._board = board
        self._problem = mdp.states, mdp.actions, int(alias.widths(mdp.outcome_counts).sum())

    def admit(self, runs: Sequence[Settings]) -> Sequence[Settings]:
        """The runs, at the board's width. Refuses what the RTL cannot hold, before any solving."""
        on_rtl = [run for run in runs if run.backend == "rtl"]
        if self._board is None:
            if on_rtl:
                self._size(on_rtl[0])
            return runs
        if len(on_rtl) < len(runs):
            raise QloomError("a board runs the rtl backend; leave out the port or the backend")
        runs = [replace(run, q_bits=run.q_bits or self._board.size.q_bits) for run in runs]
        for q_bits in {run.q_bits or 0 for run in runs}:
            self._board.size.check_holds(*self._problem, learners=1, q_bits=q_bits)
        return runs

    def capacity(self, settings: Settings) -> int:
        """How many learners one job may have."""
        return self._size(settings).slots if settings.backend == "rtl" else Parameters.slots

    def load(self, settings: Settings, job: Job) -> Backend:
        """A backend that holds the job, with all compiling done."""
        if settings.backend == "rtl":
            driver = self._board or Driver(Verilated(self._size(settings)))
            driver.load(job)
            return driver
        core = Core(job)
        core.run(0)
        return core

    def _size(self, settings: Settings) -> Parameters:
        if self._board:
            return self._board.size
        return Parameters.fitting(*self._problem, settings.q_bits or Parameters.q_bits)

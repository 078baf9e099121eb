"""The three backends, behind the two methods that they share."""

from collections.abc import Iterable
from typing import Protocol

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


def check(mdp: MDP, runs: Iterable[Settings]) -> None:
    """Refuse a problem that is too large for the RTL, before any time goes into solving it."""
    if on_rtl := next((run for run in runs if run.backend == "rtl"), None):
        _size(mdp, on_rtl)


def capacity(mdp: MDP, settings: Settings) -> int:
    """How many learners one job may have."""
    return _size(mdp, settings).slots if settings.backend == "rtl" else Parameters.slots


def load(mdp: MDP, settings: Settings, job: Job) -> Backend:
    """A backend that holds the job, with all compiling done."""
    if settings.backend == "rtl":
        driver = Driver(Verilated(_size(mdp, settings)))
        driver.load(job)
        return driver
    core = Core(job)
    core.run(0)
    return core


def _size(mdp: MDP, settings: Settings) -> Parameters:
    columns = int(alias.widths(mdp.outcome_counts).sum())
    return Parameters.fitting(
        mdp.states, mdp.actions, columns, settings.q_bits or Parameters.q_bits
    )

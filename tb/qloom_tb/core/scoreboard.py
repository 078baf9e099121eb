"""Compares every action, on-chip observation and table write with the golden model's."""

from itertools import product
from typing import Any, ClassVar, NoReturn

from pyuvm import uvm_subscriber

from qloom.hw.parameters import Parameters, index_bits
from qloom_model.state import Job, Snapshot, signed
from qloom_tb.agents.items import Action, Beat, Observation, TableWrite
from qloom_tb.base import Mismatch
from qloom_tb.core.predictor import Predictor, TeamPredictor
from qloom_tb.top.scoreboard import CountingScoreboard


class Scoreboard(CountingScoreboard):
    """Monitors write to its exports. The host's sequence tells it what the bus asked for."""

    needed: ClassVar = "actions", "table writes"
    size: Parameters  # set by the parent

    def build_phase(self) -> None:
        super().build_phase()
        export = uvm_subscriber.uvm_AnalysisImp
        self.actions = export("actions", self, self._action)
        self.port_actions = export("port_actions", self, self._port_action)
        self.chip_observations = export("chip_observations", self, self._chip_observation)
        self.port_observations = export("port_observations", self, self._port_observation)
        self.writes = export("writes", self, self._write)
        self.reset()

    def reset(self) -> None:
        """The core was reset: all that was in flight is gone."""
        self._awaiting: dict[int, Action] = {}
        self._running = self._clearing = False

    def loading(self, job: Job, start: Snapshot | None) -> None:
        """The host is about to clear the tables and load this job."""
        size = self.size
        self.predictor = (TeamPredictor if job.shared else Predictor)(size, job, start)
        self._clearing = True
        states = range(1 << index_bits(size.states))
        self._to_clear = set(product(range(size.tables), "AB", states, range(size.actions)))

    def starting(self, **settings: int) -> None:
        """The host is about to change these settings and start a run."""
        if self._to_clear:
            raise Mismatch(f"the clear left out the cell {min(self._to_clear)}")
        self.predictor.config = self.predictor.config._replace(**settings)
        self._running, self._clearing = True, False

    def ended(self, stopped: bool) -> None:
        """The core says that the run is over, at its limits unless it was `stopped`."""
        self._running = False
        if owed := self.predictor.owed():
            raise Mismatch(f"the run ended without {owed}")
        for slot in range(len(self.predictor.learners)):
            if slot in self._awaiting or not (stopped or self.predictor.finished(slot)):
                self._fail(slot, "the run ended too soon")

    def read_back(self, seen: Snapshot) -> None:
        """Compare every register, table and log entry."""
        model = self.predictor.core.snapshot()
        difference = model.difference(seen)
        if difference:
            raise Mismatch(f"read back over the bus, {difference}")
        self.compared["read-backs"] += 1

    def _port_action(self, beat: Beat) -> None:
        self._action(Action.of(beat.slot, beat.data))

    def _action(self, seen: Action) -> None:
        if not self._running or seen.slot >= len(self.predictor.learners):
            raise Mismatch(f"{seen} comes from a learner that is not running")
        expected = None if seen.slot in self._awaiting else self.predictor.act(seen.slot)
        self._compare("actions", seen, expected)
        self._awaiting[seen.slot] = seen

    def _chip_observation(self, seen: Observation) -> None:
        if seen.slot not in self._awaiting:
            raise Mismatch(f"{seen} answers no action")
        self._compare("observations", seen, self.predictor.answer(self._awaiting[seen.slot]))
        self._observe(seen)

    def _port_observation(self, beat: Beat) -> None:
        seen = Observation.of(beat.slot, beat.data)
        fits = seen.state < len(self.predictor.job.allowed) and seen.reward == signed(
            seen.reward, self.size.q_bits
        )
        if fits and seen.slot in self._awaiting:
            self._observe(seen)

    def _observe(self, seen: Observation) -> None:
        del self._awaiting[seen.slot]
        self.predictor.observe(seen)

    def _write(self, seen: TableWrite) -> None:
        if self._running and (self.size.shared or seen.slot < len(self.predictor.learners)):
            update, expected = self.predictor.write(seen.slot) or (None, None)
            self._compare("table writes", seen, expected, update)
        elif self._clearing and not any(seen.cells.values()):
            self._to_clear -= {(*seen[:3], action) for action in seen.cells}
        else:
            raise Mismatch(f"the RTL gave {seen} and the model nothing")

    def _compare(self, what: str, seen: Any, expected: Any, update: int | None = None) -> None:
        if seen != expected:
            self._fail(
                seen.slot, f"the RTL gave {seen} and the model {expected or 'nothing'}", update
            )
        self.compared[what] += 1

    def _fail(self, slot: int, fault: str, update: int | None = None) -> NoReturn:
        raise Mismatch(f"first difference at {self.predictor.place(slot, update)}: {fault}")

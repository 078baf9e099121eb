"""Compares every result of the engine, and its counters, with the golden model's."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from pyuvm import uvm_subscriber

from qloom.hw.engine import tables
from qloom.hw.engine.driver import COUNTERS
from qloom.hw.engine.size import Engine
from qloom_model import engine
from qloom_model.arrays import Array
from qloom_model.engine import INPUT_BITS, Dense
from qloom_model.state import signed
from qloom_tb.agents.items import Beat, Reset
from qloom_tb.base import Mismatch
from qloom_tb.top.scoreboard import CountingScoreboard
from qloom_tb.values import split


class Inference(NamedTuple):
    """An observation that the engine took."""

    size: Engine
    layers: Sequence[Dense]
    argmax: bool
    codes: Array  # one row


class EngineScoreboard(CountingScoreboard):
    """Monitors write to its two exports. The host's sequence tells it which network is loaded."""

    needed: ClassVar = ("results",)
    size: Engine  # set by the parent
    latency = 0  # of the last observation, from its first beat being offered to its last result

    def build_phase(self) -> None:
        super().build_phase()
        self.inputs = uvm_subscriber.uvm_AnalysisImp("inputs", self, self._input)
        self.outputs = uvm_subscriber.uvm_AnalysisImp("outputs", self, self._output)
        self._codes, self.due = list[int](), deque[int]()
        self.counters = dict.fromkeys(COUNTERS, 0)

    def reset(self) -> None:
        """The engine was reset: the observation in flight is gone."""
        self.ap.write(Reset(bool(self._codes or self.due)))
        self._codes, self.due = [], deque()
        self.counters = dict.fromkeys(COUNTERS, 0)

    def loaded(self, layers: Sequence[Dense], argmax: bool) -> None:
        """The host has loaded this network, and cleared the counters."""
        self.layers, self.argmax = layers, argmax
        self.counters = dict.fromkeys(COUNTERS, 0)

    def predict(self, codes: Array) -> tuple[Array, int]:
        """The results for one row of inputs, and its saturations."""
        return engine.engine(self.layers, self.argmax, codes)

    def read_back(self, counters: Mapping[str, int]) -> None:
        """Compare the counters of an engine at rest."""
        if counters != self.counters:
            raise Mismatch(f"the RTL counted {counters} and the model {self.counters}")
        self.compared["read-backs"] += 1

    def check_phase(self) -> None:
        super().check_phase()
        if self.due:
            raise Mismatch(f"the test ended without the result {self.due[0]}")

    def _input(self, beat: Beat) -> None:
        if self.due:
            raise Mismatch("the engine took a beat before its last result had left")
        if not self._codes:
            self._began = beat.offered
        self._codes += split(beat.data, self.size.columns, INPUT_BITS)
        if len(self._codes) >= (count := tables.widths(self.layers)[0]):
            codes, self._codes = np.array([self._codes]), []
            results, saturations = self.predict(codes[:, :count])
            self.ap.write(Inference(self.size, self.layers, self.argmax, codes[:, :count]))
            self.due.extend(results[0].tolist())
            self.counters["saturated_inputs"] += engine.saturated_inputs(codes)
            self.counters["saturations"] += saturations

    def _output(self, beat: Beat) -> None:
        seen = signed(beat.data, 32), beat.last
        expected = (self.due.popleft(), not self.due) if self.due else None
        if seen != expected:
            raise Mismatch(
                f"first difference at observation {self.counters['observations'] + 1} of a "
                f"{tables.widths(self.layers)} network: the RTL gave (result, last) = {seen} and "
                f"the model {expected or 'nothing'}"
            )
        self.compared["results"] += 1
        self.counters["observations"] += beat.last
        self.latency = beat.offered - self._began

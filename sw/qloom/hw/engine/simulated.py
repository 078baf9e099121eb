"""The engine compiled by Verilator. One build serves every network that fits."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qloom.hw import design, verilated
from qloom.hw.engine import tables
from qloom.hw.engine.driver import EngineDriver
from qloom.hw.engine.size import Engine
from qloom_model.arrays import Array
from qloom_model.engine import Dense


def library(size: Engine, top: str = design.ENGINE, sources: Sequence[Path] = ()) -> ctypes.CDLL:
    """Of qloom's own engine, or of a copy under another name."""
    return verilated.library(top, size.verilog(), verilated.ENGINE_SHIM, sources=sources)


class Simulated:
    """An engine that was given a network over its bus."""

    def __init__(self, built: ctypes.CDLL, layers: Sequence[Dense], argmax: bool) -> None:
        self._top = verilated.Ports(built)
        self.driver = EngineDriver(self._top)
        self.driver.load(layers, argmax)
        self._results = 1 if argmax else len(layers[-1].bias)

    def __call__(self, inputs: Array) -> Array:
        """The beats that answer each row of input codes."""
        size = self.driver.size
        beats, timeout = tables.beats(size, inputs), 2 * size.steps + 2000
        results, _ = self._top.stream(beats, len(inputs) * self._results, timeout)
        return results.astype(np.int32).astype(np.int64).reshape(len(inputs), self._results)

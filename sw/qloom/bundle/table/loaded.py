"""A table's bundle as a policy to call from Python."""

import ctypes
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle.table.golden import TableGolden
from qloom.bundle.table.manifest import TableManifest
from qloom.hw import cache, regmap, verilated
from qloom.hw.driver import Driver
from qloom.hw.streams import Action, Observation
from qloom_model.arrays import Array

_PATIENCE = 1000  # clocks


class TableBundle:
    """The greedy policy of a bundle's table, on the golden model or on the bundle's own Verilog."""

    def __init__(self, folder: Path, manifest: TableManifest, backend: str) -> None:
        self.manifest, self.states, self.actions = manifest, manifest.states, manifest.actions
        self._act: Callable[[Array], Array]
        if backend == "model":
            self._act = TableGolden.read(folder, manifest).act
        else:
            self._act = (_Core if manifest.learning else _Lookup)(folder, manifest)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one. Both are in the user's terms.

        A state that has no action gives the first.
        """
        states = self.states.indices(observations)
        actions = self.actions.labels(self._act(states.ravel())).reshape(states.shape)
        return actions if actions.ndim else actions.item()


def _library(folder: Path, manifest: TableManifest, shim: Path) -> ctypes.CDLL:
    """The top under Verilator. It reads its images when it starts, so they too go in the cache."""
    images = {
        path: checksum
        for path, checksum in manifest.files.items()
        if path.startswith("rtl/") and path.endswith(".hex")
    }

    def keep(kept: Path) -> None:
        for path in images:
            shutil.copy(folder / path, kept)

    kept = cache.ensure(cache.location("images", images), keep)
    sources = [folder / path for path in manifest.sources]
    option = f'-GIMAGES="{kept}/{manifest.name}_"'
    return verilated.library(manifest.top, {}, shim, option, sources=sources)


class _Lookup:
    """A frozen top."""

    def __init__(self, folder: Path, manifest: TableManifest) -> None:
        self._top = verilated.Ports(_library(folder, manifest, verilated.LOOKUP_SHIM))

    def __call__(self, states: Array) -> Array:
        answers, _ = self._top.stream(states.astype(np.uint32)[:, None], len(states), _PATIENCE)
        return (answers & 0xFFFF).astype(np.int64)


class _Core:
    """A learning top, frozen before its first update. Each observation begins a new episode."""

    def __init__(self, folder: Path, manifest: TableManifest) -> None:
        self._core = verilated.Verilated(_library(folder, manifest, verilated.CORE_SHIM))
        self._driver = Driver(self._core)
        self._driver.set("command", regmap.STOP)  # which waits for the boot script
        self._serve(lambda beat: Observation(0, 0))
        self._driver.set("frozen", 1)

    def __call__(self, states: Array) -> Array:
        asked, actions = iter([*states.tolist(), 0]), list[int]()

        def answer(beat: Action) -> Observation:
            actions.append(beat.action)
            return Observation(0, next(asked), terminated=True)

        for bank in "episode", "progress":  # so that it begins with a reset
            self._core.write(regmap.BANKS[bank][0], np.zeros(2, np.uint32))
        self._driver.start(len(states))
        self._serve(answer)
        return np.array(actions[1:], np.int64)

    def _serve(self, answer: Callable[[Action], Observation]) -> None:
        self._core.serve(answer)
        self._driver.finish()

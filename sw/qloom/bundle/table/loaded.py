"""A table's bundle as a policy to call from Python."""

import ctypes
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle.table import format_1, kinds
from qloom.bundle.table.manifest import TableManifest
from qloom.hw import cache, online_regmap, verilated
from qloom_model.arrays import Array

_PATIENCE = 1000  # clocks


class TableBundle:
    """The greedy policy of a bundle's table, on the golden model or on the bundle's own Verilog."""

    def __init__(self, folder: Path, manifest: TableManifest, backend: str) -> None:
        self.manifest, self.states, self.actions = manifest, manifest.states, manifest.actions
        self.sensors = manifest.sensors
        self._act = (_on_model if backend == "model" else _on_rtl)(folder, manifest)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one. Both are in the user's terms.

        With sensors, an observation is their raw words. A state that has no action gives the first.
        """
        if self.sensors:
            words = self.sensors.checked(observations)
            shape, rows = words.shape[:-1], words.reshape(-1, words.shape[-1])
        else:
            states = self.states.indices(observations)
            shape, rows = states.shape, states.reshape(-1, 1)
        actions = self.actions.labels(self._act(rows)).reshape(shape)
        return actions if actions.ndim else actions.item()


# Both give a function from rows of sensors' words, or of one state's index, to actions' indices.
def _on_model(folder: Path, manifest: TableManifest) -> Callable[[Array], Array]:
    golden, sensors = kinds.golden(manifest).read(folder, manifest), manifest.sensors
    return lambda rows: golden.act(sensors.states(rows) if sensors else rows[:, 0])


def _on_rtl(folder: Path, manifest: TableManifest) -> Callable[[Array], Array]:
    if not manifest.learning:
        return _Lookup(folder, manifest)
    if manifest.format_version == 1:
        built = _library(folder, manifest, verilated.CORE_SHIM)
        core = format_1.FrozenCore(verilated.Verilated(built))
        return lambda rows: core(rows[:, 0])
    return _Learner(folder, manifest)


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
        self._sensors = manifest.sensors

    def __call__(self, rows: Array) -> Array:
        beats = self._sensors.beat_bytes(rows) if self._sensors else rows.astype(np.uint32)
        answers, _ = self._top.stream(beats, len(rows), _PATIENCE)
        return (answers & 0xFFFF).astype(np.int64)


class _Learner:
    """A learning top, frozen before its first update."""

    def __init__(self, folder: Path, manifest: TableManifest) -> None:
        self._sensors = manifest.sensors
        if manifest.bus == "none":
            self._top = verilated.Ports(_library(folder, manifest, verilated.LEARNER_SHIM))
            self._top.freeze()
        else:
            self._top = verilated.Ports(_library(folder, manifest, verilated.ENGINE_SHIM))
            self._top.write(online_regmap.REGISTERS["frozen"][0], np.ones(1))
        self._top.stream(np.zeros((0, 1)), 1, _PATIENCE)  # the beat that starts the loop

    def __call__(self, rows: Array) -> Array:
        beats = self._sensors.beat_bytes(rows) if self._sensors else rows.astype(np.uint64)
        answers, _ = self._top.stream(beats, len(rows), _PATIENCE)
        return (answers >> 24 & 0x7F).astype(np.int64)

"""A bundle as a policy to call from Python."""

import ctypes
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle import checking
from qloom.bundle.golden import Golden
from qloom.bundle.manifest import Manifest
from qloom.errors import QloomError
from qloom.hw import cache, regmap, verilated
from qloom.hw.driver import Driver
from qloom.hw.streams import Action, Observation
from qloom_model.state import Array

_SHIM = Path(__file__).with_name("stream_shim.cpp")


class Bundle:
    """The greedy policy of a bundle's table, on the golden model or on the bundle's own Verilog."""

    def __init__(self, folder: Path, backend: str) -> None:
        if backend not in ("model", "rtl"):
            raise QloomError(f"backend is {backend!r}; give model or rtl")
        self.manifest = checking.whole(folder)
        self.states, self.actions = self.manifest.states, self.manifest.actions
        self._act: Callable[[Array], Array]
        if backend == "model":
            self._act = Golden.read(folder, self.manifest).act
        else:
            self._act = (_Core if self.manifest.learning else _Lookup)(folder, self.manifest)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one. Both are in the user's terms.

        A state that has no action gives the first.
        """
        states = self.states.indices(observations)
        actions = self.actions.labels(self._act(states.ravel())).reshape(states.shape)
        return actions if actions.ndim else actions.item()


def _library(folder: Path, manifest: Manifest, shim: Path, prefix: str) -> ctypes.CDLL:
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
    options = f'-GIMAGES="{kept}/{manifest.name}_"', "--prefix", prefix, "-LDFLAGS", "-shared"
    sources = [folder / path for path in manifest.sources]
    return ctypes.CDLL(str(verilated.build(manifest.top, {}, shim, *options, sources=sources)))


class _Lookup:
    """A frozen top."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._library = _library(folder, manifest, _SHIM, "Vtop")
        self._top = verilated.opened(self, self._library)
        beats = np.ctypeslib.ndpointer(np.uint64, flags="C")
        self._library.qloom_stream.argtypes = [ctypes.c_void_p, beats, beats, ctypes.c_uint64]

    def __call__(self, states: Array) -> Array:
        answers = np.empty(len(states), np.uint64)
        if not self._library.qloom_stream(
            self._top, states.astype(np.uint64), answers, len(states)
        ):
            raise QloomError("the bundle's top stopped answering; run qloom verify on it")
        return (answers & 0xFFFF).astype(np.int64)


class _Core:
    """A learning top, frozen before its first update. Each observation begins a new episode."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._core = verilated.Verilated(_library(folder, manifest, verilated.SHIM, "Vqloom_core"))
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

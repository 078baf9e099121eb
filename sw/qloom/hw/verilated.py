"""The core compiled by Verilator, as a transport. No Python runs in its clock loop."""

import ctypes
import shutil
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from qloom.hw import cache, design, tools
from qloom.hw.parameters import MAX_SLOTS, Parameters
from qloom.hw.streams import Action, Observation
from qloom.hw.transport import BusError
from qloom_model.state import Array

SHIM, _HEADER = Path(__file__).with_name("shim.cpp"), Path(__file__).with_name("simulation.h")
_BINARY = "verilated"
_OPTIONS = (
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-Wno-fatal"),
    *("--x-assign", "fast", "--x-initial", "fast", "--no-assert", "--no-timing"),
    *("-CFLAGS", "-fPIC -fvisibility-inlines-hidden -fno-semantic-interposition"),
    *("-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O1"),
    # NumPy has loaded the system's C++ runtime, which may be older than the compiler's.
    *("-LDFLAGS", "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,-Bsymbolic"),
)
_CLOCKS_A_CALL = 1 << 18  # Python sees Ctrl-C between calls


def build(
    top: str, parameters: Mapping[str, int], shim: Path, *extra: str, sources: Sequence[Path] = ()
) -> Path:
    """A module of qloom's or of `sources`, linked with a C++ file. Builds are cached."""
    files = [*(sources or design.sources()), shim, _HEADER]
    verilator = tools.require(tools.VERILATOR)
    # Worth 7%, but an older Verilator from PATH may not know it.
    options = [*_OPTIONS, *extra, *["-fno-ico-change-detect"] * verilator.fetched]

    def make(folder: Path) -> None:
        print(f"Compiling {top} at this size, once", file=sys.stderr)
        settings = [f"-G{name}={value}" for name, value in parameters.items()]
        target = ["--top-module", top, "--Mdir", ".", "-o", _BINARY]
        *names, _ = (Path(shutil.copy(path, folder)).name for path in files)
        verilator.run([*options, *target, *settings, *names], folder)
        for path in folder.iterdir():
            if path.name != _BINARY:
                path.unlink()

    folder = design.build_folder(
        top, parameters, verilator, options, [path.read_bytes() for path in files]
    )
    return cache.ensure(folder, make) / _BINARY


def opened(owner: object, library: ctypes.CDLL) -> ctypes.c_void_p:
    """A new simulation from a built library, which is closed with its owner."""
    library.qloom_open.restype = ctypes.c_void_p
    simulation = ctypes.c_void_p(library.qloom_open())
    weakref.finalize(owner, library.qloom_close, simulation)
    return simulation


class Verilated:
    """One simulated core, just out of reset. Another thread ends its `wait` by setting `cancel`."""

    def __init__(self, size: Parameters | ctypes.CDLL, cancel: Event | None = None) -> None:
        """In place of a size it takes a library, built from SHIM and a top like the core."""
        self._cancel = cancel or Event()
        if isinstance(size, Parameters):
            size = ctypes.CDLL(str(build(design.CORE, size.verilog(), SHIM, "-LDFLAGS", "-shared")))
        library = self._library = size
        block: list[Any] = [
            ctypes.c_void_p,
            ctypes.c_uint32,
            np.ctypeslib.ndpointer(np.uint32, flags="C"),
            ctypes.c_uint32,
        ]
        library.qloom_read.argtypes = library.qloom_write.argtypes = block
        self._core = opened(self, library)

    def read(self, address: int, words: int) -> Array:
        data = np.empty(words, np.uint32)
        if (done := self._library.qloom_read(self._core, address, data, words)) < words:
            raise BusError(f"the core refused a read at {address + 4 * done:#x}")
        return data

    def write(self, address: int, words: Array) -> None:
        if (done := self._library.qloom_write(self._core, address, words, len(words))) < len(words):
            raise BusError(f"the core refused a write at {address + 4 * done:#x}")

    def wait(self) -> None:
        while not self._library.qloom_wait(self._core, _CLOCKS_A_CALL):
            if self._cancel.is_set():
                raise CancelledError

    def serve(self, answer: Callable[[Action], Observation]) -> None:
        """Be the environment on the stream ports of a core that is running, until `irq` is high."""
        beats = (ctypes.c_uint64 * (2 * MAX_SLOTS))()  # a slot has one action in flight at most
        answers: list[int] = []
        while answers or not self._library.qloom_wait(self._core, 0):
            sent = (ctypes.c_uint64 * len(answers))(*answers)
            count = self._library.qloom_exchange(self._core, sent, len(answers) // 2, beats)
            seen = map(answer, map(Action.of, beats[: 2 * count : 2], beats[1 : 2 * count : 2]))
            answers = [word for one in seen for word in (one.slot, one.data)]

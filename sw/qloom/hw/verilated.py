"""The core compiled by Verilator, as a transport. No Python runs in its clock loop."""

import ctypes
import sys
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qloom.hw import cache, design, tools
from qloom.hw.driver import BusError
from qloom.hw.parameters import Parameters
from qloom_model.state import Array

_SHIM = Path(__file__).with_name("shim.cpp")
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


def build(top: str, parameters: Mapping[str, int], shim: Path, *extra: str) -> Path:
    """A module linked with a C++ file, compiled now unless it is cached."""
    verilator = tools.require(tools.VERILATOR)
    # Worth 7%, but an older Verilator from PATH may not know it.
    options = [*_OPTIONS, *extra, *["-fno-ico-change-detect"] * verilator.fetched]

    def make(folder: Path) -> None:
        print(f"Compiling {top} at this size, once", file=sys.stderr)
        settings = [f"-G{name}={value}" for name, value in parameters.items()]
        target = ["--top-module", top, "--Mdir", ".", "-o", _BINARY]
        verilator.run([*options, *target, *settings, *design.copy_sources(folder, shim)], folder)
        for path in folder.iterdir():
            if path.name != _BINARY:
                path.unlink()

    folder = design.build_folder(top, parameters, verilator, options, shim.read_bytes())
    return cache.ensure(folder, make) / _BINARY


class Verilated:
    """One simulated core, just out of reset."""

    def __init__(self, size: Parameters) -> None:
        path = build(design.CORE, size.verilog(), _SHIM, "-LDFLAGS", "-shared")
        library = self._library = ctypes.CDLL(str(path))
        block: list[Any] = [
            ctypes.c_void_p,
            ctypes.c_uint32,
            np.ctypeslib.ndpointer(np.uint32, flags="C"),
            ctypes.c_uint32,
        ]
        library.qloom_read.argtypes = library.qloom_write.argtypes = block
        library.qloom_open.restype = ctypes.c_void_p
        self._core = ctypes.c_void_p(library.qloom_open())
        weakref.finalize(self, library.qloom_close, self._core)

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
            pass

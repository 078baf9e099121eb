"""The core compiled by Verilator, as a transport. No Python runs in its clock loop."""

import ctypes
import sys
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from qloom.hw import cache, design, tools
from qloom.hw.driver import BusError
from qloom.hw.parameters import Parameters
from qloom_model.state import Array

_SHIM = Path(__file__).with_name("shim.cpp")
_LIBRARY = "libqloom.so"
_OPTIONS = (
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-Wno-fatal"),
    *("--x-assign", "fast", "--x-initial", "fast", "--no-assert", "--no-timing"),
    *("-CFLAGS", "-fPIC -fvisibility-inlines-hidden -fno-semantic-interposition"),
    *("-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O1"),
    # NumPy has loaded the system's C++ runtime, which may be older than the compiler's.
    *("-LDFLAGS", "-shared -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,-Bsymbolic"),
)
_CLOCKS_A_CALL = 1 << 18  # Python sees Ctrl-C between calls


def build(size: Parameters) -> Path:
    """The shared library for a core of this size, compiled now unless it is cached."""
    verilator = tools.require(tools.VERILATOR)

    # Worth 7%, but an older Verilator from PATH may not know it.
    options = (*_OPTIONS, "-fno-ico-change-detect") if verilator.fetched else _OPTIONS

    def make(folder: Path) -> None:
        print(
            f"Compiling a core of {size.states} states × {size.actions} actions, once",
            file=sys.stderr,
        )
        parameters = [f"-G{name}={value}" for name, value in size.verilog().items()]
        top = ["--top-module", design.CORE, "--Mdir", ".", "-o", _LIBRARY]
        verilator.run([*options, *top, *parameters, *design.copy_sources(folder, _SHIM)], folder)
        for path in folder.iterdir():
            if path.name != _LIBRARY:
                path.unlink()

    folder = design.build_folder(
        design.CORE, size.verilog(), verilator, options, _SHIM.read_bytes()
    )
    return cache.ensure(folder, make) / _LIBRARY


class Verilated:
    """One simulated core, just out of reset."""

    def __init__(self, size: Parameters) -> None:
        library = self._library = ctypes.CDLL(str(build(size)))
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

"""Reinforcement-learning policies from Python to verified FPGA logic."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qloom.errors import QloomError

if TYPE_CHECKING:
    from qloom.api import solve, sweep, train
    from qloom.exporting import export, load, synth, verify

__all__ = ["QloomError", "export", "load", "solve", "sweep", "synth", "train", "verify"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `qloom --help` does not wait for Numba.
    if name in __all__:
        home = "exporting" if name in ("export", "load", "synth", "verify") else "api"
        return getattr(import_module(f"qloom.{home}"), name)
    raise AttributeError(f"module 'qloom' has no attribute {name!r}")

"""Reinforcement-learning policies from Python to verified FPGA logic."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qloom.support.errors import QloomError

if TYPE_CHECKING:
    from qloom.api.exporting import export, load, synth, verify
    from qloom.api.training import solve, sweep, train

__all__ = ["QloomError", "export", "load", "solve", "sweep", "synth", "train", "verify"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `qloom --help` does not wait for Numba.
    if name in __all__:
        home = "exporting" if name in ("export", "load", "synth", "verify") else "training"
        return getattr(import_module(f"qloom.api.{home}"), name)
    raise AttributeError(f"module 'qloom' has no attribute {name!r}")

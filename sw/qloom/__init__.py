"""Reinforcement-learning policies from Python to verified FPGA logic."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qloom.support.errors import QloomError

__all__ = ["QloomError", "export", "load", "solve", "sweep", "synth", "train", "verify"]

if TYPE_CHECKING:
    from qloom.api.bundles import load, synth, verify
    from qloom.api.exporting import export
    from qloom.api.solving import solve
    from qloom.api.training import sweep, train
else:
    _MODULES = {"solve": "solving", "train": "training", "sweep": "training", "export": "exporting"}

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `qloom --help` does not wait for Numba.
        if name not in __all__:
            raise AttributeError(f"module 'qloom' has no attribute {name!r}")
        return getattr(import_module(f"qloom.api.{_MODULES.get(name, 'bundles')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

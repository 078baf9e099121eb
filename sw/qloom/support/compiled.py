"""Numba for the filters and the stacks, cached under a hash of the sources that they can call."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qloom_model.jit import F, cached

_TRACKING = Path(__file__).parents[1] / "tracking"


def kernel(function: F) -> F:
    """A small function that allocates nothing, to be inlined."""
    return _compiled(function, forceinline=True, _nrt=False)


def loop(function: F) -> F:
    """A larger one that allocates nothing, which spares it all reference counting."""
    return _compiled(function, _nrt=False)


def routine(function: F) -> F:
    """One that allocates, or that Python hands a random generator."""
    return _compiled(function)


def _compiled(function: F, **options: Any) -> F:
    compiler: Callable[..., F] = _compiler(Path(inspect.getfile(function)).parent)
    return compiler(function, error_model="numpy", **options)


@functools.cache
def _compiler(folder: Path) -> Callable[..., Any]:
    return cached(*folder.glob("*.py"), *_TRACKING.glob("*.py"), Path(__file__))

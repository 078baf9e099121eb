"""Numba compilation, cached under a hash of every model source.

Numba's own cache watches only the file of the function called, so it would keep running a stale
callee from another file.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])


def cache_root() -> Path:
    """The folder for everything that qloom fetches or compiles."""
    return Path(os.environ.get("QLOOM_CACHE") or platformdirs.user_cache_dir("qloom")).absolute()


def cached(*sources: Path) -> Callable[..., Any]:
    """A compiler of a function with Numba's options, whose cache lasts as long as these files."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    folder = cache_root() / f"numba-{digest.hexdigest()[:16]}"

    def compiler(function: Callable[..., Any], **options: Any) -> Any:
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = theirs

    return compiler


_compiler = cached(*Path(__file__).parent.glob("*.py"))


def jit(function: F) -> F:
    """Compile a function that allocates nothing, which spares it all reference counting."""
    return cast(F, _compiler(function, forceinline=True, _nrt=False))


@jit
def index(value: int) -> int:
    """The same number, for use as an index. The mask spares Numba's test for a negative one."""
    return value & 0x7FFFFFFF


def inline(function: F, choose: Callable[..., Any]) -> None:
    """Compile a call of `function` as one of the compiled function that `choose` picks by types."""
    options = {"forceinline": True, "_nrt": False}
    overload(function, strict=False, jit_options=options)(lambda *kinds: choose(*kinds).py_func)

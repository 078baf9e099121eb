"""Folders that are slow to make, kept in the user's cache under a hash of their inputs."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from qloom.support.errors import writing
from qloom_model.jit import cache_root, usual_cache


def location(name: str, inputs: object) -> Path:
    """Where the folder for these inputs lies. Their `repr` is the key."""
    name += f"-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
    # A cache that has become read-only still has its tools.
    return usual if complete(usual := usual_cache() / name) else cache_root() / name


def complete(folder: Path) -> bool:
    """Whether the folder was made to the end."""
    return os.access(folder / ".complete", os.F_OK)


def ensure(folder: Path, make: Callable[[Path], None]) -> Path:
    """Make the folder unless it is complete. A failed or interrupted attempt is never reused."""
    if not complete(folder):
        with writing(folder, "set QLOOM_CACHE to another folder"), FileLock(f"{folder}.lock"):
            if not complete(folder):
                # Made in place, since tools and builds record their own path.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    make(folder)
                except BaseException:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                (folder / ".complete").touch()
    return folder

"""Folders that are slow to make, kept in the user's cache under a hash of their inputs."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from qloom_model.jit import cache_root


def location(name: str, inputs: object) -> Path:
    """Where the folder for these inputs lies. Their `repr` is the key."""
    return cache_root() / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"


def complete(folder: Path) -> bool:
    """Whether the folder was made to the end."""
    return (folder / ".complete").exists()


def ensure(folder: Path, make: Callable[[Path], None]) -> Path:
    """Make the folder unless it is complete. A failed or interrupted attempt is never reused."""
    if not complete(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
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

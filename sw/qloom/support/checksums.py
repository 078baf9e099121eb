"""The record in an output folder of which files qloom wrote there, and what they held."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

FILE = ".qloom.json"
FORMAT_VERSION = 1


def files(folder: Path) -> Iterator[str]:
    """The relative path of everything in the folder, except folders and the record itself."""
    for path in sorted(folder.rglob("*")):
        if (path.is_symlink() or not path.is_dir()) and path != folder / FILE:
            yield path.relative_to(folder).as_posix()


def write(folder: Path, names: Iterable[str]) -> None:
    """Record those of these files that exist."""
    found = {name: checksum for name in names if (checksum := _of(folder / name))}
    text = json.dumps({"format_version": FORMAT_VERSION, "files": found}, indent=1)
    (folder / FILE).write_text(text + "\n", encoding="utf-8")


def read(folder: Path) -> dict[str, str]:
    """Each recorded file's SHA-256. A record that cannot be read proves nothing."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((folder / FILE).read_bytes())
        if stored["format_version"] <= FORMAT_VERSION:
            return dict(stored["files"])
    return {}


def match(path: Path, checksum: str | None) -> bool:
    """Whether the file is exactly as it was written."""
    return checksum is not None and _of(path) == checksum


def _of(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

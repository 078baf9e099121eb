"""`DIR.partial`, where long work keeps what it has done until `DIR` is whole."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from qloom import output
from qloom.errors import QloomError

FORMAT_VERSION = 1
_KEYS = "checkpoint.json"


@dataclass(frozen=True)
class Checkpoints:
    """Named sets of arrays, each with some JSON. A worker can be given it."""

    folder: Path

    def save(self, name: str, arrays: Mapping[str, Any], about: Any) -> None:
        """Whole or not at all."""
        new, text = self.folder / f"{name}.new.npz", np.frombuffer(json.dumps(about).encode(), "u1")
        np.savez(new, allow_pickle=False, about=text, **arrays)
        new.replace(self.folder / f"{name}.npz")

    def load(self, name: str) -> tuple[dict[str, Any], Any] | None:
        if not (self.folder / _KEYS).exists():
            raise QloomError(f"a worker cannot see {self.folder}; choose a folder that all share")
        if not (path := self.folder / f"{name}.npz").exists():
            return None
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
            return arrays, json.loads(arrays.pop("about").tobytes())
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise QloomError(f"{path} is damaged; remove it to do that part again") from error


@contextmanager
def checkpoints(out: Path, keys: Mapping[str, Any]) -> Iterator[Checkpoints]:
    """Those of an earlier attempt with the same `keys`, or new ones. They go once the block ends
    well, or if it saved none.
    """
    folder = Path(f"{out.resolve()}.partial")
    keys = output.plain({"format_version": FORMAT_VERSION, **keys})
    if not folder.exists():
        with output.folder(folder, False) as new:
            (new / _KEYS).write_text(json.dumps(keys) + "\n", encoding="utf-8")
    stored = output.read_json(folder / _KEYS, FORMAT_VERSION, "another --out")
    for key in (key for key in keys if stored.get(key) != keys[key]):
        raise QloomError(
            f"{folder} has a checkpoint with {key} = {stored.get(key)!s:.60}, and this run has "
            f"{keys[key]!s:.60}; remove it, or choose another --out"
        )
    try:
        held = FileLock(folder / "lock", blocking=False).acquire()
    except Timeout as error:
        raise QloomError(f"another run is using {folder}; choose another --out") from error
    done = False
    with held:
        try:
            yield Checkpoints(folder)
            done = True
        finally:
            if done or not any(folder.glob("*.npz")):
                shutil.rmtree(folder)

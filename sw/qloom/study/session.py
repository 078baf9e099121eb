"""Long training, which shows progress, logs for TensorBoard, and resumes from `DIR.partial`."""

import json
import math
import shutil
import time
import zlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import Progress

from qloom import output
from qloom.errors import QloomError
from qloom.study.policies import FORMAT_VERSION

if TYPE_CHECKING:
    from qloom.rl.learner import Learner

SAVE_EVERY_S = 10.0
_KEYS, _LOGS = "checkpoint.json", "tensorboard"


class Session:
    """A resumed run ends with the same result as one that was never stopped."""

    def __init__(self, out: Path, keys: Mapping[str, Any]) -> None:
        """`keys` are all that the result depends on, `seed` among them."""
        self.folder, self._seed = Path(f"{out.resolve()}.partial"), keys["seed"]
        self.curves: dict[str, dict[str, list[float]]] = {}  # by learner and figure, for each round
        self._keys = output.plain({"format_version": FORMAT_VERSION, **keys})
        self._lock = FileLock(self.folder / "lock", blocking=False)
        if self.folder.exists():
            stored = output.read_json(self.folder / _KEYS, FORMAT_VERSION, "another --out")
            for key in (key for key in self._keys if stored.get(key) != self._keys[key]):
                raise QloomError(
                    f"{self.folder} has a checkpoint with {key} = {stored.get(key)!s:.60}, and "
                    f"this run has {self._keys[key]!s:.60}; remove it, or choose another --out"
                )

    def seed(self, name: str) -> int:
        """For one learner, whichever others are trained."""
        return int(np.random.default_rng([self._seed, zlib.crc32(name.encode())]).integers(2**63))

    def learn(self, name: str, learner: "Learner") -> None:
        """Run the rounds that the learner has left."""
        from tensorboardX import SummaryWriter

        self._open()
        path, console = self.folder / f"{name}.npz", Console(stderr=True)
        curves = self.curves[name] = self._restore(path, learner) if path.exists() else {}
        first, saved = len(curves.get("loss", ())), time.monotonic()
        if first or not console.is_terminal:
            console.print(f"{name}: {first} of {learner.rounds} rounds done", highlight=False)
        with (
            closing(SummaryWriter(str(self.folder / _LOGS / name), purge_step=first)) as log,
            Progress(console=console, disable=not console.is_terminal) as bar,
        ):
            task = bar.add_task(name, total=learner.rounds, completed=first)
            for number in range(first, learner.rounds):
                figures = learner.run(number, np.random.default_rng([self.seed(name), number]))
                finite = (np.isfinite(array).all() for array in learner.state().values())
                due = number + 1 == learner.rounds or time.monotonic() - saved >= SAVE_EVERY_S
                if not math.isfinite(figures["loss"]) or (due and not all(finite)):
                    raise QloomError(
                        f"{name}'s loss is not finite in round {number + 1}; the last good "
                        f"checkpoint is in {self.folder}; train again with a lower learning rate"
                    )
                for figure, value in figures.items():
                    curves.setdefault(figure, []).append(float(value))
                    log.add_scalar(figure, value, number)
                if due or not number:
                    self._save(path, learner.state() | {"curves": np.array(json.dumps(curves))})
                    saved = time.monotonic()
                    log.flush()
                bar.advance(task)

    def keep_logs(self, folder: Path) -> None:
        shutil.copytree(self.folder / _LOGS, folder / _LOGS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            shutil.rmtree(self.folder)
        self._lock.release(force=True)

    def _open(self) -> None:
        if not self.folder.exists():
            with output.folder(self.folder, False) as new:
                (new / _KEYS).write_text(json.dumps(self._keys) + "\n", encoding="utf-8")
        try:
            self._lock.acquire()
        except Timeout as error:
            raise QloomError(f"another run is using {self.folder}; choose another --out") from error

    @staticmethod
    def _save(path: Path, arrays: Mapping[str, Any]) -> None:
        np.savez(new := path.with_suffix(".new.npz"), allow_pickle=False, **arrays)
        new.replace(path)

    @staticmethod
    def _restore(path: Path, learner: "Learner") -> dict[str, list[float]]:
        try:
            with np.load(path) as stored:
                learner.restore(stored)
                return dict(json.loads(stored["curves"].item()))
        except (BadZipFile, EOFError, KeyError, RuntimeError, ValueError) as error:
            raise QloomError(f"{path} is damaged; remove it to train that part again") from error

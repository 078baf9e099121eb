"""Long training, which shows progress, logs for TensorBoard, and resumes from its checkpoints."""

import math
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from rich.console import Console
from rich.progress import Progress

from qloom.errors import QloomError
from qloom.parallel import Pool
from qloom.resuming import Checkpoints
from qloom_model.state import Array

if TYPE_CHECKING:
    from qloom.rl.learner import Learner

Curves: TypeAlias = dict[str, list[float]]  # each figure, by round
SAVE_EVERY_S = 10.0
_LOGS = "tensorboard"


class Trained(NamedTuple):
    arrays: dict[str, Array]
    curves: Curves
    metrics: dict[str, float]
    flags: list[str]


@dataclass(frozen=True)
class Session:
    """A result is the same however often it was stopped, and wherever its parts ran."""

    kept: Checkpoints
    first_seed: int
    pool: Pool
    alone: bool = True  # it has the terminal to itself

    def seed(self, name: str) -> int:
        """For one learner, whichever others are trained."""
        words = self.first_seed, zlib.crc32(name.encode())
        return int(np.random.default_rng(words).integers(2**63))

    def each(
        self, names: Iterable[str], train: Callable[["Session", str], Trained]
    ) -> dict[str, Trained]:
        """Train these side by side. `train` must be fit to send to another process."""
        names = list(names)
        own = replace(self, alone=self.pool.inline(len(names)))
        return self.pool.all({name: partial(train, own, name) for name in names}, processes=True)

    def learn(self, name: str, learner: "Learner") -> Curves:
        """Run the rounds that the learner has left."""
        from tensorboardX import SummaryWriter

        curves: Curves = {}
        if found := self.kept.load(name):
            learner.restore(found[0])
            curves = found[1]
        first, saved, console = len(curves.get("loss", ())), time.monotonic(), Console(stderr=True)
        live, rounds = self.alone and console.is_terminal, learner.rounds
        with (
            closing(SummaryWriter(str(self.kept.folder / _LOGS / name), purge_step=first)) as log,
            Progress(console=console, disable=not live) as bar,
        ):
            task = bar.add_task(name, total=rounds, completed=first)
            for number in range(first, rounds):
                figures = learner.run(number, np.random.default_rng([self.seed(name), number]))
                self.kept.check()
                due = number in (0, rounds - 1) or time.monotonic() - saved >= SAVE_EVERY_S
                state = learner.state() if due else {}
                if not math.isfinite(figures["loss"] + sum(one.sum() for one in state.values())):
                    raise QloomError(
                        f"{name}'s loss is not finite in round {number + 1}, and any good "
                        f"checkpoint is in {self.kept.folder}; leave that method out, or remove "
                        "the folder and lower the learning rate"
                    )
                for figure, value in figures.items():
                    curves.setdefault(figure, []).append(float(value))
                    log.add_scalar(figure, value, number)
                bar.advance(task)
                if due:
                    self.kept.save(name, state, curves)
                    saved = time.monotonic()
                    log.flush()
                if due and not live:
                    latest = ", ".join(f"{key} {value:.4g}" for key, value in figures.items())
                    console.out(
                        f"{name}: round {number + 1} of {rounds}, {latest}", highlight=False
                    )
        return curves

    def keep_logs(self, folder: Path) -> None:
        shutil.copytree(self.kept.folder / _LOGS, folder / _LOGS)

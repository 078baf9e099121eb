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

from qloom.support.errors import QloomError
from qloom.support.parallel import Pool
from qloom.support.resuming import Checkpoints
from qloom_model.arrays import Array

if TYPE_CHECKING:
    from qloom.rl.learner import Learner

Curves: TypeAlias = dict[str, list[float]]  # each metric, by round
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
    root_seed: int
    pool: Pool
    owns_terminal: bool = True

    def seed(self, name: str) -> int:
        """For one learner, whichever others are trained."""
        entropy = self.root_seed, zlib.crc32(name.encode())
        return int(np.random.default_rng(entropy).integers(2**63))

    def each(
        self, names: Iterable[str], train: Callable[["Session", str], Trained]
    ) -> dict[str, Trained]:
        """Train these side by side. `train` must be fit to send to another process."""
        names = list(names)
        own = replace(self, owns_terminal=self.pool.inline(len(names)))
        return self.pool.all({name: partial(train, own, name) for name in names}, processes=True)

    def learn(self, name: str, learner: "Learner") -> Curves:
        """Run the rounds that the learner has left."""
        from tensorboardX import SummaryWriter

        curves: Curves = {}
        if checkpoint := self.kept.load(name):
            learner.restore(checkpoint[0])
            curves = checkpoint[1]
        first, saved, console = len(curves.get("loss", ())), time.monotonic(), Console(stderr=True)
        show_bar, rounds = self.owns_terminal and console.is_terminal, learner.rounds
        with (
            closing(SummaryWriter(str(self.kept.folder / _LOGS / name), purge_step=first)) as log,
            Progress(console=console, disable=not show_bar) as bar,
        ):
            task = bar.add_task(name, total=rounds, completed=first)
            for round_index in range(first, rounds):
                rng = np.random.default_rng([self.seed(name), round_index])
                metrics = learner.run(round_index, rng)
                self.kept.check()
                due = round_index in (0, rounds - 1) or time.monotonic() - saved >= SAVE_EVERY_S
                state = learner.state() if due else {}
                if not math.isfinite(metrics["loss"] + sum(one.sum() for one in state.values())):
                    raise QloomError(
                        f"{name}'s loss is not finite in round {round_index + 1}, and any good "
                        f"checkpoint is in {self.kept.folder}; leave that method out, or remove "
                        "the folder and lower the learning rate"
                    )
                for metric, value in metrics.items():
                    curves.setdefault(metric, []).append(float(value))
                    log.add_scalar(metric, value, round_index)
                bar.advance(task)
                if due:
                    self.kept.save(name, state, curves)
                    saved = time.monotonic()
                    log.flush()
                if due and not show_bar:
                    latest = ", ".join(f"{key} {value:.4g}" for key, value in metrics.items())
                    console.out(
                        f"{name}: round {round_index + 1} of {rounds}, {latest}", highlight=False
                    )
        return curves

    def keep_logs(self, folder: Path) -> None:
        shutil.copytree(self.kept.folder / _LOGS, folder / _LOGS)

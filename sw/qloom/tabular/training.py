"""Map runs onto cores, train them, and judge each by the value of its greedy policy."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from rich.console import Console
from rich.progress import Progress

from qloom.mdp.mdp import MDP
from qloom.mdp.stepped import Stepped
from qloom.tabular import job
from qloom.tabular.backends import Hardware, RescaleError
from qloom.tabular.problems import Problem, Tabled
from qloom.tabular.results import Curve, Result, Run
from qloom.tabular.sampled import Sampled
from qloom.tabular.settings import Settings
from qloom_model.state import LOG_DEPTH, NO_LIMIT, Array, Snapshot

_SHORTEST_LEG, _LONGEST_LEG = 500, 50_000_000  # updates between two points of a curve


def train(
    source: MDP | Stepped, wanted: Sequence[Settings], hardware: Hardware | None = None
) -> Result:
    """Train one table for each of the settings. A run's result does not depend on the others."""
    hardware = hardware or Hardware()
    problem = Tabled(source, hardware) if isinstance(source, MDP) else Sampled(source, hardware)
    trainer, backends = _Trainer(problem), problem.backends
    runs = [problem.resolve(settings) for settings in backends.admit(wanted)]
    done: dict[int, Run] = {}
    console = Console(stderr=True)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
        ThreadPoolExecutor(backends.at_once) as pool,
    ):
        task = bar.add_task("Training", total=len(runs))

        def work(batch: list[int]) -> None:
            shown = 0.0
            for legs in trainer.train([runs[index] for index in batch]):
                share = sum(run.share_done for run in legs)
                bar.advance(task, share - shown)
                shown = share
            done.update(zip(batch, legs, strict=True))

        try:
            batches = trainer.batches(runs)
            alone = min(len(batches), backends.at_once) == 1
            list((map if alone else pool.map)(work, batches))
        finally:
            backends.cancel.set()  # after Ctrl-C or an error, the pool would wait for the rest
    ordered = tuple(done[index] for index in range(len(runs)))
    return Result(
        ordered,
        _covered(trainer.spans),
        sum(trainer.saturations),
        source.state_labels,
        source.action_labels,
    )


def _covered(spans: Sequence[tuple[float, float]]) -> float:
    """The time in which at least one of the spans was under way."""
    begins, ends = np.sort(spans, axis=0).T
    return float((ends - np.maximum(begins, np.r_[-np.inf, ends[:-1]])).sum())


class _Trainer:
    """The batches on one problem, and their totals."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.spans: list[tuple[float, float]] = []  # of training alone
        self.saturations: list[int] = []

    def batches(self, runs: Sequence[Settings]) -> list[list[int]]:
        """The indices of runs that can share a core, a core's worth at a time."""
        groups, problem = defaultdict(list), self.problem
        for index, run in enumerate(runs):
            common = (
                job.config(problem.allowed.shape[1], run),
                problem.format(run),
                run.curve_points,
            )
            groups[*common, run.backend, run.exploring_starts, run.actors].append(index)
        sizes = [problem.backends.capacity(runs[group[0]]) for group in groups.values()]
        return [
            group[first : first + size]
            for size, group in zip(sizes, groups.values(), strict=True)
            for first in range(0, len(group), size)
        ]

    def train(self, runs: Sequence[Settings]) -> Iterator[list[Run]]:
        """Train one batch, and yield its runs as they stand after each leg."""
        while True:
            with suppress(RescaleError):
                yield from self._legs(runs)
                return

    def _legs(self, runs: Sequence[Settings]) -> Iterator[list[Run]]:
        backend = self.problem.load(runs)
        curves = [Curve() for _ in runs]
        limit, finished = 0, False
        growth = 10 ** (1 / runs[0].curve_points) - 1
        while not finished:
            if self.problem.backends.cancel.is_set():
                raise CancelledError
            # Legs grow with the run, so that points lie evenly on a logarithmic axis.
            limit += int(np.clip(limit * growth, _SHORTEST_LEG, _LONGEST_LEG))
            limit = min(limit, runs[0].updates or NO_LIMIT)
            began = time.perf_counter()
            backend.run(limit)
            self.spans.append((began, time.perf_counter()))
            state = backend.snapshot()
            legs = [self._judge(run, state, slot, curves[slot]) for slot, run in enumerate(runs)]
            finished = all(run.share_done >= 1 for run in legs)
            yield legs
        self.saturations.append(state.saturations)

    def _judge(self, settings: Settings, state: Snapshot, slot: int, curve: Curve) -> Run:
        q_format = self.problem.format(settings)

        def real(codes: Array) -> Array:
            return q_format.values(codes) if q_format else codes

        tables = real(state.q[slot])
        q = tables.mean(axis=0) if settings.rule == "double" else tables[0]
        q = np.where(self.problem.allowed, q, -np.inf)
        own = slice(None) if settings.actors else slice(slot, slot + 1)
        counts = state.learners[own]
        updates, episodes = int(counts["updates"].sum()), int(counts["episodes"].sum())
        last = updates == settings.updates or episodes == settings.episodes
        worth = self.problem.worth(q.argmax(axis=1), settings, last)
        if not curve.updates or updates > curve.updates[-1]:
            logged = state.log[own][np.arange(LOG_DEPTH) < counts["episodes"][:, None]]
            curve.updates.append(updates)
            curve.episodes.append(episodes)
            curve.policy_value.append(worth.value)
            curve.episode_return.append(float(real(logged[:, 0]).mean()) if episodes else np.nan)
            curve.episode_length.append(float(logged[:, 1].mean()) if episodes else np.nan)
        cycles = state.cycles and state.cycles * updates / int(state.learners["updates"].sum())
        return Run(settings, q_format, q, curve, worth, cycles)

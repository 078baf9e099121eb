"""Map runs onto cores, train them, and judge each by the exact value of its greedy policy."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from rich.console import Console
from rich.progress import Progress

from qloom.mdp import solver
from qloom.mdp.mdp import MDP
from qloom.tabular import defaults, job
from qloom.tabular.backends import Backends, Hardware
from qloom.tabular.formats import QFormat
from qloom.tabular.results import Curve, Result, Run
from qloom.tabular.settings import Settings
from qloom_model.state import LOG_DEPTH, Array, Snapshot

_SHORTEST_LEG, _LONGEST_LEG = 500, 50_000_000  # updates between two points of a curve


def train(mdp: MDP, wanted: Sequence[Settings], hardware: Hardware | None = None) -> Result:
    """Train one table for each of the settings. A run's result does not depend on the others."""
    backends = Backends(mdp, hardware or Hardware())
    trainer = _Trainer(mdp, backends)
    runs = [trainer.resolve(settings) for settings in backends.admit(wanted)]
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
    return Result(ordered, _covered(trainer.spans), sum(trainer.saturations))


def _covered(spans: Sequence[tuple[float, float]]) -> float:
    """The time in which at least one of the spans was under way."""
    begins, ends = np.sort(spans, axis=0).T
    return float((ends - np.maximum(begins, np.r_[-np.inf, ends[:-1]])).sum())


class _Trainer:
    """What the batches on one problem share, and their totals."""

    def __init__(self, mdp: MDP, backends: Backends) -> None:
        self.mdp, self.backends = mdp, backends
        self.spans: list[tuple[float, float]] = []  # of training alone
        self.saturations: list[int] = []
        self._finest_reward = np.abs(mdp.reward[mdp.reward != 0]).min(initial=np.inf)
        self.optimum = cache(lambda gamma: solver.solve(mdp, gamma))
        self._resolved = cache(lambda run: defaults.resolve(mdp, run, self.optimum(run.gamma)))
        self._fitted = cache(self._fit)
        self._value = lru_cache(max(64, 2**20 // mdp.states))(self._evaluate)

    def resolve(self, settings: Settings) -> Settings:
        """Fill in the defaults, which are the same for every seed."""
        return replace(self._resolved(replace(settings, seed=0)), seed=settings.seed)

    def batches(self, runs: Sequence[Settings]) -> list[list[int]]:
        """The indices of runs that can share a core, a core's worth at a time."""
        groups = defaultdict(list)
        for index, run in enumerate(runs):
            common = job.config(self.mdp.actions, run), self._format(run), run.curve_points
            groups[*common, run.backend, run.exploring_starts, run.actors].append(index)
        sizes = [self.backends.capacity(runs[group[0]]) for group in groups.values()]
        return [
            group[first : first + size]
            for size, group in zip(sizes, groups.values(), strict=True)
            for first in range(0, len(group), size)
        ]

    def train(self, runs: Sequence[Settings]) -> Iterator[list[Run]]:
        """Train one batch, and yield its runs as they stand after each leg."""
        q_format = self._format(runs[0])
        loaded = job.build(self.mdp, runs, q_format)
        backend = self.backends.load(runs[0], loaded)
        curves = [Curve() for _ in runs]
        limit, finished = 0, False
        growth = 10 ** (1 / runs[0].curve_points) - 1
        while not finished:
            if self.backends.cancel.is_set():
                raise CancelledError
            # Legs grow with the run, so that points lie evenly on a logarithmic axis.
            limit += int(np.clip(limit * growth, _SHORTEST_LEG, _LONGEST_LEG))
            limit = min(limit, loaded.config.update_limit)
            began = time.perf_counter()
            backend.run(limit)
            self.spans.append((began, time.perf_counter()))
            state = backend.snapshot()
            legs = [
                self._judge(run, q_format, state, slot, curves[slot])
                for slot, run in enumerate(runs)
            ]
            finished = all(run.share_done >= 1 for run in legs)
            yield legs
        self.saturations.append(state.saturations)

    def _format(self, settings: Settings) -> QFormat | None:
        return (
            None if settings.backend == "float" else self._fitted(settings.q_bits, settings.gamma)
        )

    def _fit(self, q_bits: int, gamma: float) -> QFormat:
        return QFormat.fitting(q_bits, self.optimum(gamma).q[self.mdp.allowed], self.mdp.reward)

    def _judge(
        self, settings: Settings, q_format: QFormat | None, state: Snapshot, slot: int, curve: Curve
    ) -> Run:
        def real(codes: Array) -> Array:
            return q_format.values(codes) if q_format else codes

        tables = real(state.q[slot])
        q = np.where(
            self.mdp.allowed,
            tables.mean(axis=0) if settings.rule == "double" else tables[0],
            -np.inf,
        )
        own = slice(None) if settings.actors else slice(slot, slot + 1)
        counts = state.learners[own]
        updates, episodes = int(counts["updates"].sum()), int(counts["episodes"].sum())
        if not curve.updates or updates > curve.updates[-1]:
            logged = state.log[own][np.arange(LOG_DEPTH) < counts["episodes"][:, None]]
            curve.updates.append(updates)
            curve.episodes.append(episodes)
            curve.policy_value.append(self._value(q.argmax(axis=1).tobytes(), settings.gamma))
            curve.episode_return.append(float(real(logged[:, 0]).mean()) if episodes else np.nan)
            curve.episode_length.append(float(logged[:, 1].mean()) if episodes else np.nan)
        coarse = q_format is not None and self._finest_reward <= 2.0 ** -(
            q_format.fraction_bits + 1
        )
        cycles = state.cycles and state.cycles * updates / int(state.learners["updates"].sum())
        return Run(settings, q_format, q, curve, self.optimum(settings.gamma), coarse, cycles)

    def _evaluate(self, policy: bytes, gamma: float) -> float:
        return solver.from_start(
            self.mdp, solver.evaluate(self.mdp, np.frombuffer(policy, np.intp), gamma)
        )

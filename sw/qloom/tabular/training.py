"""Map runs onto learners, train them, and judge each by the exact value of its greedy policy."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from rich.console import Console
from rich.progress import Progress

from qloom.hw.driver import Driver
from qloom.mdp import solver
from qloom.mdp.mdp import MDP
from qloom.tabular import defaults, job
from qloom.tabular.backends import Backends
from qloom.tabular.formats import QFormat
from qloom.tabular.results import Curve, Result, Run
from qloom.tabular.settings import Settings
from qloom_model.state import LOG_DEPTH, Array, Snapshot

_SHORTEST_LEG, _LONGEST_LEG = 500, 50_000_000  # updates between two points of a curve


def train(mdp: MDP, wanted: Sequence[Settings], board: Driver | None = None) -> Result:
    """Train one learner for each of the settings. A run's result does not depend on the others."""
    backends = Backends(mdp, board)
    trainer = _Trainer(mdp, backends)
    runs = [trainer.resolve(settings) for settings in backends.admit(wanted)]
    batches = trainer.batches(runs)
    done: dict[int, Run] = {}
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=len(runs))
        for batch in batches:
            for legs in trainer.train([runs[index] for index in batch]):
                bar.update(task, completed=len(done) + sum(run.share_done for run in legs))
            done.update(zip(batch, legs, strict=True))
    ordered = tuple(done[index] for index in range(len(runs)))
    return Result(ordered, trainer.seconds, trainer.saturations)


class _Trainer:
    """What the batches on one problem share, and their totals."""

    def __init__(self, mdp: MDP, backends: Backends) -> None:
        self.mdp, self.backends = mdp, backends
        self.seconds, self.saturations = 0.0, 0
        self._finest_reward = np.abs(mdp.reward[mdp.reward != 0]).min(initial=np.inf)
        self.optimum = cache(lambda gamma: solver.solve(mdp, gamma))
        self._resolved = cache(lambda run: defaults.resolve(mdp, run, self.optimum(run.gamma)))
        self._fitted = cache(self._fit)
        self._value = lru_cache(64)(self._evaluate)

    def resolve(self, settings: Settings) -> Settings:
        """Fill in the defaults, which are the same for every seed."""
        return replace(self._resolved(replace(settings, seed=0)), seed=settings.seed)

    def batches(self, runs: Sequence[Settings]) -> list[list[int]]:
        """The indices of runs that can share a core, a core's worth at a time."""
        groups = defaultdict(list)
        for index, run in enumerate(runs):
            shared = job.config(self.mdp, run), run.backend, run.exploring_starts, self._format(run)
            groups[shared].append(index)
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
        while not finished:
            # Legs grow with the run, so that points lie evenly on a logarithmic axis.
            limit += int(np.clip(limit // 3, _SHORTEST_LEG, _LONGEST_LEG))
            limit = min(limit, loaded.config.update_limit)
            began = time.perf_counter()
            backend.run(limit)
            self.seconds += time.perf_counter() - began
            state = backend.snapshot()
            legs = [
                self._judge(run, q_format, state, slot, curves[slot])
                for slot, run in enumerate(runs)
            ]
            finished = all(run.share_done >= 1 for run in legs)
            yield legs
        self.saturations += state.saturations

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
        updates, episodes = (int(state.learners[name][slot]) for name in ("updates", "episodes"))
        if not curve.updates or updates > curve.updates[-1]:
            logged = state.log[slot, : min(episodes, LOG_DEPTH)]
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

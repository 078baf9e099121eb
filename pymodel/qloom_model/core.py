"""A whole run, of learners or of actors."""

import copy
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from qloom_model import actors, learners, q_tables, streams
from qloom_model.jit import inline, jit
from qloom_model.state import DOUBLE, TARGET, Config, Job, Q, Snapshot, Team

_WORTH_THREADS = 50_000  # updates for each learner


def _train(config: Config, slots: Any, *rest: Any) -> None:
    """An array of slots is a team of actors, and one record is a learner."""
    (actors if isinstance(slots, np.ndarray) else learners).run(config, slots, *rest)


inline(_train, lambda _, slots, *rest: (actors if hasattr(slots, "ndim") else learners).run)


@jit
def run(config: Config, *slots_and_problem: Any) -> None:
    """Train, in a loop compiled for the rule so that it tests neither that nor `frozen`."""
    if config.frozen:
        _train(config, *slots_and_problem)
    elif config.rule == Q:
        _train(Config(Q, 0, *config[2:]), *slots_and_problem)
    elif config.rule == TARGET:
        _train(Config(TARGET, 0, *config[2:]), *slots_and_problem)
    else:
        _train(Config(DOUBLE, 0, *config[2:]), *slots_and_problem)


class Core:
    """The model of a core that holds `job`, at its beginning or at `start`."""

    def __init__(self, job: Job, start: Snapshot | None = None) -> None:
        start = copy.deepcopy(start) if start else job.first()
        self.job, self.learners, self.log = job, start.learners, start.log
        self.learners["saturations"] = 0
        self.learners["saturations"][0] = start.saturations
        seen = [start.team.late] if start.team else start.q
        self.q = [q_tables.pack(pair, job.allowed) for pair in seen]
        self.shared = start.team and actors.Shared(*start.team[:2], self.q[0], start.q[0])

    def run(self, update_limit: int, answer: streams.Answer | None = None) -> None:
        """Train until each learner, or the team, has so many updates or the limit of episodes.

        A job with no on-chip environment needs `answer`, and has one learner or a team.
        """
        if answer is None:
            self._run(update_limit, self.job.transfer)
        else:
            with streams.calling(answer, self.log.dtype) as world:
                self._run(update_limit, world)

    def _run(self, update_limit: int, world: Any) -> None:
        config = self.job.config._replace(update_limit=update_limit)
        problem = self.job.allowed, world

        def train(slot: int) -> None:
            # A copy, so that two threads never write one cache line.
            learner = self.learners[slot : slot + 1].copy()[0]
            run(config, learner, self.q[slot], self.log[slot], *problem)
            self.learners[slot] = learner

        slots = range(len(self.learners))
        if self.shared:
            run(config, self.learners, self.shared, self.log, *problem)
        elif len(slots) > 1 and update_limit - self.learners["updates"].min() >= _WORTH_THREADS:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                list(pool.map(train, slots))
        else:
            for slot in slots:
                train(slot)

    def snapshot(self) -> Snapshot:
        """A copy of the present state."""
        tables, team = np.stack([q_tables.unpack(q, self.job.allowed) for q in self.q]), None
        if self.shared:
            team = Team(self.shared.counters.copy(), self.shared.backlog.copy(), tables[0])
            tables = self.shared.newest[None].copy()
        saturations = int(self.learners["saturations"].sum())
        return Snapshot(self.learners.copy(), tables, self.log.copy(), team, saturations, None)

"""A whole run: the plain sequential algorithm, once for each learner."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from qloom_model import agent, episode, progress, q_tables, transfer
from qloom_model.jit import jit
from qloom_model.state import (
    DOUBLE,
    LOG_DEPTH,
    TARGET,
    Array,
    Config,
    Job,
    Learner,
    Q,
    Snapshot,
    Transfer,
)

_WORTH_THREADS = 50_000  # updates for each learner


@jit
def _sequential(
    config: Config,
    learner: Learner,
    q: q_tables.Tables,
    log: Array,
    allowed: Array,
    tables: Transfer,
) -> None:
    """Train one learner until it reaches a limit."""
    while not progress.finished(config, learner):
        if not learner.in_episode:
            episode.begin(learner, transfer.reset(tables, learner))
        action = agent.act(config, learner, q, allowed)
        state, reward, terminated = transfer.step(tables, learner, learner.state, action)
        agent.learn(config, learner, q, log, state, reward, terminated, False)


@jit
def run(config: Config, *learner_and_problem: Any) -> None:
    """`_sequential`, compiled once for each rule so that the loop does not test it."""
    if config.rule == Q:
        _sequential(Config(Q, *config[1:]), *learner_and_problem)
    elif config.rule == TARGET:
        _sequential(Config(TARGET, *config[1:]), *learner_and_problem)
    else:
        _sequential(Config(DOUBLE, *config[1:]), *learner_and_problem)


class Core:
    """The model of a core that holds `job`. Its tables start at zero, or at `tables`."""

    def __init__(self, job: Job, tables: Array | None = None) -> None:
        count, value = len(job.learners), job.learners.dtype["total"]
        if tables is None:
            tables = np.zeros((count, 2, *job.allowed.shape), value)
        self.job = job
        self.learners = job.learners.copy()
        self.q = [q_tables.pack(pair, job.allowed) for pair in tables]
        self.log = np.zeros((count, LOG_DEPTH, 2), value)

    def run(self, update_limit: int) -> None:
        """Train until each learner has made so many updates, or reached the episode limit."""
        config = self.job.config._replace(update_limit=update_limit)

        def train(slot: int) -> None:
            # A copy, so that two threads never write one cache line.
            learner = self.learners[slot : slot + 1].copy()[0]
            run(config, learner, self.q[slot], self.log[slot], self.job.allowed, self.job.transfer)
            self.learners[slot] = learner

        slots = range(len(self.learners))
        if len(slots) > 1 and update_limit - self.learners["updates"].min() >= _WORTH_THREADS:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                list(pool.map(train, slots))
        else:
            for slot in slots:
                train(slot)

    def snapshot(self) -> Snapshot:
        """A copy of the present state."""
        tables = np.stack([q_tables.unpack(q, self.job.allowed) for q in self.q])
        saturations = int(self.learners["saturations"].sum())
        return Snapshot(self.learners.copy(), tables, self.log.copy(), saturations, None)

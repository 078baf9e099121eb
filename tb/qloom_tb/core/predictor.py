"""The golden model, stepped one beat at a time."""

from typing import Any

from qloom.hw.parameters import Parameters
from qloom_model import agent, episode, progress, q_tables, transfer
from qloom_model.core import Core
from qloom_model.state import Array, Job
from qloom_tb.agents.items import Action, Observation, TableWrite


class Predictor:
    """What a core that holds `job` must do next, for each slot."""

    def __init__(self, size: Parameters, job: Job, tables: Array | None) -> None:
        self.size, self.job, self.config = size, job, job.config
        self.core = Core(job, tables)
        self.learners: list[Any] = list(self.core.learners)

    def finished(self, slot: int) -> bool:
        """Whether the learner has reached a limit, and must not act."""
        return progress.finished(self.config, self.learners[slot])

    def act(self, slot: int) -> Action:
        """The learner's next beat."""
        learner = self.learners[slot]
        if not learner["in_episode"]:
            return Action(slot, 0, 0, reset=True)
        action = agent.act(self.config, learner, self.core.q[slot], self.job.allowed)
        return Action(slot, int(learner["state"]), action, reset=False)

    def answer(self, action: Action) -> Observation:
        """The on-chip environment's answer."""
        tables, learner = self.job.transfer, self.learners[action.slot]
        if action.reset:
            return Observation(action.slot, transfer.reset(tables, learner))
        return Observation(
            action.slot, *transfer.step(tables, learner, action.state, action.action)
        )

    def observe(self, seen: Observation) -> list[TableWrite]:
        """The writes that an observation causes."""
        slot, learner, q = seen.slot, self.learners[seen.slot], self.core.q[seen.slot]
        if not learner["in_episode"]:
            episode.begin(learner, seen.state)
            return []
        state, action = int(learner["state"]), int(learner["action"])
        table, value, copied = agent.learn(self.config, learner, q, self.core.log[slot], *seen[1:])
        writes = [TableWrite(slot, "AB"[table], state, {action: value})]
        if copied:
            padding = [0] * (self.size.actions - self.config.actions)
            for state, row in enumerate(q_tables.unpack(q, self.job.allowed)[q_tables.B].tolist()):
                writes.append(TableWrite(slot, "B", state, dict(enumerate(row + padding))))
        return writes

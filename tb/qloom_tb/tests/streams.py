"""Learning against an outside environment, on the stream ports."""

from dataclasses import replace

import cocotb
import pyuvm

from qloom.hw import regmap
from qloom_model.state import RULES
from qloom_tb.agents.items import Action, Observation
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job, random_mdp
from qloom_tb.core.sequences import HostSequence, Responder


@pyuvm.test()
class OutsideEnvironment(CoreTest):
    """Each rule under back-pressure, with answers that come late and out of order."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            mdp = random_mdp(self.rng, self.size)
            self.env.stream.stall(self.rng)
            cocotb.start_soon(
                Responder(self.env, self.rng, mdp.states).start(self.env.stream.sequencer)
            )
            crowded = self.rng.integers(3)
            for index, rule in enumerate(RULES):
                learners = self.size.learners if index == crowded else min(self.size.learners, 4)
                job = random_job(self.rng, self.size, mdp, learners, rule=rule, updates=20)
                await self.load(replace(job, transfer=None))
                await self.run(20)
                if index != crowded:
                    await self.read_back()


class _Faulty(Responder):
    """Sends a bad beat with the first answer of a run."""

    fault: str | None = None

    def answers(self, action: Action) -> list[Observation]:
        (good,) = super().answers(action)
        fault, self.fault = self.fault, None
        bad = {
            "state": good._replace(state=self.states),
            "far state": good._replace(state=1 << 23),
            "slot": good._replace(slot=255),
            "reward": good._replace(reward=1 << (self.env.size.q_bits - 1)),
        }
        return [bad[fault], good] if fault in bad else [good, good] if fault else [good]


@pyuvm.test()
class BadObservations(CoreTest):
    """Each kind of bad beat is dropped and raises the error, and the run goes on unharmed."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            mdp = random_mdp(self.rng, self.size)
            responder = _Faulty(self.env, self.rng, mdp.states)
            cocotb.start_soon(responder.start(self.env.stream.sequencer))
            job = random_job(self.rng, self.size, mdp, 1, updates=20)
            await self.load(replace(job, transfer=None))
            faults = ["state", "far state", "slot", "twice"] + ["reward"] * (self.size.q_bits < 32)
            for leg, responder.fault in enumerate(faults, 1):
                await self.begin(4 * leg)
                await self.call(self.driver.bus.wait)
                assert await self.call(self.driver.get, "events") == regmap.STREAM_ERROR
                await self.call(self.driver.set, "events", regmap.STREAM_ERROR)
                await self.finish()
            await self.read_back()

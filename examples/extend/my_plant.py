"""An environment of your own on the core's streams: a corridor with a prize at its end."""

from dataclasses import replace

import cocotb
import pyuvm

from qloom_tb.agents.items import Action, Observation
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job, random_mdp
from qloom_tb.core.sequences import HostSequence, Responder


class Corridor(Responder):
    def answers(self, action: Action) -> list[Observation]:
        state = 0 if action.reset else action.state + action.action % 2
        ended = state == self.states
        return [Observation(action.slot, state % self.states, 100 * ended, ended)]


@pyuvm.test()
class Walk(CoreTest):
    """Two learners walk it."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            mdp = random_mdp(self.rng, self.size, states=4)  # gives the job its states and actions
            job = random_job(self.rng, self.size, mdp, 2, updates=50)
            cocotb.start_soon(Corridor(self.env, self.rng, 4).start(self.env.stream.sequencer))
            await self.load(replace(job, transfer=None))
            await self.run(50)

"""A test of your own, on a wrapper of the core. docs/verification.md says how to run it."""

import pyuvm

from qloom_tb.agents.items import Observation
from qloom_tb.agents.wiring import Wiring
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job, random_mdp
from qloom_tb.core.predictor import Predictor
from qloom_tb.core.sequences import HostSequence
from qloom_tb.cover import point

reward_sign = point("mine.reward", ["loss", "gain"])


class MyPredictor(Predictor):
    def observe(self, seen: Observation) -> None:
        reward_sign("loss" if seen.reward < 0 else "gain")
        super().observe(seen)


@pyuvm.test()
class Greedy(CoreTest):
    wiring = Wiring(clock="clk", reset="rst_n", bus="ctl")

    def build_phase(self) -> None:
        pyuvm.uvm_factory().set_type_override_by_type(Predictor, MyPredictor)
        super().build_phase()

    class Sequence(HostSequence):
        async def body(self) -> None:
            mdp = random_mdp(self.rng, self.size)
            await self.load(random_job(self.rng, self.size, mdp, 2, epsilon=0.2, updates=200))
            await self.run(200)
            await self.read_back()

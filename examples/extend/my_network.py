"""A test of your own on the engine. Give it TOP=qloom_engine."""

import pyuvm

from qloom_tb.engine.case import EngineTest
from qloom_tb.engine.networks import random_layers
from qloom_tb.engine.sequences import EngineSequence


@pyuvm.test()
class Narrowing(EngineTest):
    """A 9-5-3 network, under back-pressure."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            self.env.stream.stall(self.rng)
            await self.load(random_layers(self.rng, self.size, [9, 5, 3]))
            await self.run(self.observations(10))

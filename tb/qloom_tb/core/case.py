"""The base of every test on qloom_core."""

from qloom_tb.base import BaseTest
from qloom_tb.core.env import CoreEnv
from qloom_tb.core.sequences import HostSequence


class CoreTest(BaseTest):
    """Resets the core and runs its `Sequence`."""

    Sequence: type[HostSequence]

    def build_phase(self) -> None:
        super().build_phase()
        self.env = CoreEnv.create("env", self)

    def progress(self) -> object:
        return self.env.scoreboard.compared.total(), self.env.bus.driver.blocks

    async def stimulate(self) -> None:
        await self.env.reset()
        await self.Sequence(self.env, self.rng).start(self.env.bus.sequencer)

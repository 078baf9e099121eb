"""The base of every test on a top."""

from qloom_tb.base import BaseTest
from qloom_tb.top.env import TopEnv
from qloom_tb.top.host import Host


class TopTest(BaseTest):
    """Builds its `Env`, resets the design and runs its `Sequence`."""

    Env: type[TopEnv]
    Sequence: type[Host]

    def build_phase(self) -> None:
        super().build_phase()
        self.env = self.Env.create("env", self)

    def progress(self) -> object:
        return self.env.scoreboard.compared.total(), self.env.bus.driver.blocks

    async def stimulate(self) -> None:
        await self.env.reset()
        await self.Sequence(self.env, self.rng).start(self.env.bus.sequencer)

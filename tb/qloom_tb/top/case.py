"""The base of every test on a top."""

from pyuvm import ConfigDB

from qloom_tb.agents.wiring import Wiring
from qloom_tb.base import BaseTest
from qloom_tb.top.env import TopEnv
from qloom_tb.top.host import Host


class TopTest(BaseTest):
    """Builds its `Env`, resets the design and runs its `Sequence`."""

    Env: type[TopEnv]
    Sequence: type[Host]
    wiring = Wiring()

    def build_phase(self) -> None:
        super().build_phase()
        ConfigDB().set(None, "*", "wiring", self.wiring)
        self.env = self.Env.create("env", self)

    def progress(self) -> object:
        return self.env.scoreboard.progress(), self.env.has_bus and self.env.bus.monitor.advances

    async def stimulate(self) -> None:
        await self.env.reset()
        sequence = self.Sequence.create(type(self).__name__)
        sequencer = self.env.bus.sequencer if self.env.has_bus else None
        await sequence.on(self.env, self.rng).start(sequencer)
        await sequence.conclude()

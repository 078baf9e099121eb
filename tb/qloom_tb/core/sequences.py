"""Sequences for the host on the bus, and for an outside environment on the streams."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from cocotb.task import bridge, resume
from cocotb.triggers import RisingEdge
from pyuvm import uvm_sequence

from qloom.hw.driver import Driver
from qloom.hw.transport import BusError
from qloom_model.state import Array, Job, Snapshot
from qloom_tb.agents.bus import BusItem
from qloom_tb.agents.items import Action, Observation
from qloom_tb.agents.stream import ObservationItem
from qloom_tb.base import codes
from qloom_tb.core.env import CoreEnv

T = TypeVar("T")

_BLOCK = 256  # words in one item, so that the watchdog sees a long transfer advance


class HostSequence(uvm_sequence):
    """The product's own driver on the bus agent. Subclass it and write `body` with its methods."""

    def __init__(self, env: CoreEnv, rng: np.random.Generator) -> None:
        super().__init__(type(self).__name__)
        self.env, self.rng, self.size = env, rng, env.size

    async def pre_body(self) -> None:
        self.driver = await self.call(Driver, _Transport(self))
        assert self.driver.size == self.size, f"the core reports the size {self.driver.size}"

    async def call(self, method: Callable[..., T], *arguments: Any) -> T:
        """Call a blocking method of the driver."""
        return await bridge(method)(*arguments)

    async def access(self, item: BusItem) -> BusItem:
        """One raw access, which the core may refuse."""
        await self.start_item(item)
        await self.finish_item(item)
        return item

    async def load(self, job: Job, start: Snapshot | None = None) -> None:
        """Clear the core and load a job."""
        self.env.scoreboard.loading(job, start)
        await self.call(self.driver.load, job, start)

    async def begin(self, update_limit: int, **settings: int) -> None:
        """Start a run, with these shared registers changed."""
        self.env.scoreboard.starting(update_limit=update_limit, **settings)
        for register, value in settings.items():
            await self.call(self.driver.set, register, value)
        await self.call(self.driver.start, update_limit)

    async def finish(self, stopped: bool = False) -> None:
        """Wait for the end of a run."""
        await self.call(self.driver.finish)
        self.env.scoreboard.ended(stopped)

    async def run(self, each: int, **settings: int) -> None:
        """Run until each learner has so many updates, or the actors about so many each."""
        actors = len(self.driver.job.learners) if self.size.shared else 1
        await self.begin(each * actors - int(self.rng.integers(actors)), **settings)
        await self.finish()

    async def read_back(self) -> Snapshot:
        """Read every register, table and log entry, and have the scoreboard compare them."""
        seen = await self.call(self.driver.snapshot)
        self.env.scoreboard.read_back(seen)
        return seen


class _Transport:
    """What the driver calls from its thread."""

    def __init__(self, sequence: HostSequence) -> None:
        self._sequence = sequence

    def read(self, address: int, words: int) -> Array:
        firsts = range(0, words, _BLOCK)
        items = (BusItem(address + 4 * at, length=4 * min(_BLOCK, words - at)) for at in firsts)
        return np.frombuffer(b"".join(self._access(item).data for item in items), np.uint32)

    def write(self, address: int, words: Array) -> None:
        for first in range(0, len(words), _BLOCK):
            self._access(BusItem(address + 4 * first, words[first : first + _BLOCK].tobytes()))

    @resume
    async def wait(self) -> None:
        if not (irq := self._sequence.env.dut.irq).value:
            await RisingEdge(irq)

    def _access(self, item: BusItem) -> BusItem:
        if resume(self._sequence.access)(item).refused:
            raise BusError(f"the core refused an access at {item.address:#x}")
        return item


class Responder(uvm_sequence):
    """An outside environment that answers late, out of order and with anything allowed."""

    def __init__(self, env: CoreEnv, rng: np.random.Generator, states: int) -> None:
        super().__init__(type(self).__name__)
        self.env, self.rng, self.states = env, rng, states

    def answers(self, action: Action) -> list[Observation]:
        """The beats to send for one action. The core ignores the flags and reward after a reset."""
        loop, terminated, truncated = (self.rng.random(3) < (0.4, 0.15, 0.1)).tolist()
        state = action.state if loop else int(self.rng.integers(self.states))
        return [
            Observation(
                action.slot, state, codes(self.rng, self.env.size.q_bits), terminated, truncated
            )
        ]

    async def body(self) -> None:
        requests = self.env.stream.requests
        waiting: list[Any] = []
        while True:
            while not waiting or requests.can_get():
                waiting.append(await requests.get())
            self.rng.shuffle(waiting)
            while waiting:
                for observation in self.answers(waiting.pop()):
                    item = ObservationItem(
                        observation, gap=int(self.rng.choice([0, 0, 0, 0, 1, 5]))
                    )
                    await self.start_item(item)
                    await self.finish_item(item)

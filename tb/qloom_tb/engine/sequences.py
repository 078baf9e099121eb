"""Sequences for the engine's host on the bus, and for observations on its stream."""

from collections.abc import Sequence

import numpy as np
from cocotb.triggers import RisingEdge

from qloom.hw.engine import tables
from qloom.hw.engine.driver import EngineDriver
from qloom_model.arrays import Array
from qloom_model.engine import INPUT_BITS, Dense
from qloom_tb.agents.items import Items
from qloom_tb.agents.stream import BeatItem
from qloom_tb.engine.networks import random_layers, random_widths
from qloom_tb.top.host import Host
from qloom_tb.values import codes, join


class EngineSequence(Host):
    """The product's own driver on the bus agent. Subclass it and write `body` with its methods."""

    Driver = EngineDriver

    async def load(self, layers: Sequence[Dense], argmax: bool = False) -> None:
        """Replace the network."""
        await self.call(self.driver.load, layers, argmax)
        self.layers, self.argmax = layers, argmax
        self.env.scoreboard.loaded(layers, argmax)

    async def load_random(self, layers: int, argmax: bool = False) -> None:
        """A network of at most so many layers."""
        widths = random_widths(self.rng, self.size, layers)
        await self.load(random_layers(self.rng, self.size, widths), argmax)

    def observations(self, count: int) -> Array:
        """Random rows of codes, for the network that is loaded."""
        return np.asarray(codes(self.rng, INPUT_BITS, (count, tables.widths(self.layers)[0])))

    async def offer(self, rows: Array, gaps: Sequence[int] = (0, 0, 0, 1, 2, 25)) -> None:
        """Queue observations on the stream. Each beat follows one of these gaps."""
        lanes = tables.beats(self.size, rows)
        beats = zip(lanes, self.rng.choice(gaps, len(lanes)).tolist(), strict=True)
        items = (BeatItem(join(row, INPUT_BITS), gap=gap) for row, gap in beats)
        await Items(items).start(self.env.stream.sequencer)

    async def answered(self, count: int) -> None:
        """Wait for the last result of so many more observations."""
        while count:
            count -= (await self.env.stream.answers.get()).last

    async def run(self, rows: Array) -> None:
        """Send observations, wait for their results, and have the counters compared."""
        await self.offer(rows)
        await self.answered(len(rows))
        await self.read_back()

    async def conclude(self) -> None:
        """Wait for the results of all that was offered."""
        stream = self.env.stream
        while self.env.scoreboard.due or (stream.active() and stream.driver.source.unsent):
            await RisingEdge(self.env.clock)

    async def read_back(self) -> None:
        """Have the counters compared."""
        self.env.scoreboard.read_back(await self.call(self.driver.counters))

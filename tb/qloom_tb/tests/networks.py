"""Networks on the engine."""

import numpy as np
import pyuvm
from cocotb.triggers import ClockCycles

from qloom.hw.engine import driver, regmap, tables
from qloom.hw.engine.size import MAX_LAYERS, Engine
from qloom_model.activations import ACTIVATIONS
from qloom_model.engine import HIGHEST_INPUT, LOWEST_INPUT
from qloom_model.requantise import BIAS_BITS, VALUE_BITS
from qloom_tb.agents.bus import BusItem
from qloom_tb.engine.case import EngineTest
from qloom_tb.engine.networks import fits, linear, random_layers, random_widths
from qloom_tb.engine.sequences import EngineSequence
from qloom_tb.top.addresses import Window, check_map
from qloom_tb.top.registers import Registers


@pyuvm.test()
class RandomNetworks(EngineTest):
    """One after another, from one layer to the most, under gaps and back-pressure."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            self.env.stream.stall(self.rng)
            for number, layers in enumerate([1, 2, 3, 1, 2, 4, MAX_LAYERS]):
                await self.load_random(layers, argmax=number % 2 == 1)
                await self.run(self.observations(4 if layers == MAX_LAYERS else 12))


@pyuvm.test()
class FullTables(EngineTest):
    """Networks that reach the last step and the last tile, where that takes few words to load."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            size, step_words = self.size, self.size.rows * self.size.cells
            for table in "steps", "tiles":
                tries = (
                    self.rng.integers(1, size.width, n % MAX_LAYERS + 2, endpoint=True).tolist()
                    for n in range(500)
                )
                held = (one for one in ([1, 1], *tries) if fits(size, one))
                small = (one for one in held if size.needs(one)["steps"] * step_words < 1500)
                widths = max(small, key=lambda one: size.needs(one)[table])
                await self.load(random_layers(self.rng, size, widths, corners=0))
                await self.run(self.observations(3))


@pyuvm.test()
class ShortLayers(EngineTest):
    """Layers of one, two and three steps, which end before the next one's shape is read."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            for words in 1, 2, 3:
                widths = [words * self.size.columns, 1, 2, 1]
                if fits(self.size, widths):
                    await self.load(random_layers(self.rng, self.size, widths, corners=0))
                    await self.offer(self.observations(4), gaps=[0])
                    await self.answered(4)
            await self.load(random_layers(self.rng, self.size, [1, 1, 1], corners=0))
            await self.run(self.observations(4))


@pyuvm.test()
class ExtremeValues(EngineTest):
    """The largest sums of each sign through the widest layer, and any shift and bias."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            size, low = self.size, -(1 << self.size.weight_bits - 1)
            wide = next(n for n in range(size.width, 0, -1) if fits(size, [1, n, 1]))
            count = min(size.rows, size.width)
            shift = (wide * -low - 1).bit_length() + 1
            weights = (
                np.resize([low, ~low], (wide, count)).T if count > 1 else np.full((1, wide), low)
            )
            await self.load([linear(np.full((wide, 1), low)), linear(weights, shift=shift)])
            await self.run(np.array([[HIGHEST_INPUT], [LOWEST_INPUT], [0]]))

            for activation in ACTIVATIONS:
                (layer,) = random_layers(
                    self.rng, size, random_widths(self.rng, size, 1), corners=0.7
                )
                await self.load([layer._replace(activation=activation)])
                await self.run(self.observations(12))


@pyuvm.test()
class WideLayers(EngineTest):
    """The most inputs, and an argmax over the most outputs that wins at each end."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            size = self.size
            count = next(n for n in range(size.width, 0, -1) if fits(size, [n, 1]))
            await self.load(random_layers(self.rng, size, [count, 1], corners=0))
            await self.run(self.observations(2))

            count = next(n for n in range(size.width, 0, -1) if fits(size, [1, n]))
            weights = np.zeros((count, 1), int)
            weights[0], weights[-1] = -1, 1
            await self.load([linear(weights)], argmax=True)
            await self.run(np.array([[1], [-1]]))


@pyuvm.test()
class Ties(EngineTest):
    """The lowest index of equals wins, also at the ends of the range and below an unused row."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            count = min(2 * self.size.rows + 1, self.size.width, self.size.tiles)
            for bias in 0, -(1 << VALUE_BITS), -(1 << BIAS_BITS - 1), (1 << BIAS_BITS - 1) - 1:
                weights = self.rng.integers(-1, 2, (count, min(3, self.size.width)))
                await self.load([linear(weights, bias)], argmax=True)
                await self.run(self.rng.integers(-1, 2, (12, weights.shape[1])))


@pyuvm.test()
class Latency(EngineTest):
    """An observation takes the clocks that its bundle would state."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            for number in range(6):
                await self.load_random(1 + number // 2, argmax=number % 2 == 1)
                await ClockCycles(self.env.clock, 8)
                await self.offer(self.observations(1), gaps=[0])
                await self.answered(1)
                activations = [layer.activation for layer in self.layers]
                clocks = self.size.clocks(tables.widths(self.layers), activations, self.argmax)
                assert (taken := self.env.scoreboard.latency) == clocks, f"{taken}, not {clocks}"


@pyuvm.test()
class PauseAndReset(EngineTest):
    """A pause lets an observation end, and takes no other. A reset drops it, not the network."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            clock, scoreboard = self.env.clock, self.env.scoreboard
            for argmax in False, True:
                await self.load_random(3, argmax)
                await self.offer(self.observations(8))
                await self.call(self.driver.pause)
                done = scoreboard.counters["observations"]
                await ClockCycles(clock, 200)
                assert scoreboard.counters["observations"] == done < 8, "it did not pause"
                await self.call(self.driver.set, "enable", 1)
                await self.answered(8)

                for moment in self.rng.integers(1, scoreboard.latency // 2 + 30, 10).tolist():
                    await self.offer(self.observations(4), gaps=[0])
                    await ClockCycles(clock, moment)
                    await self.env.reset()
                    self.env.stream.answers.flush()
                    assert await self.call(self.driver.get, "enable") == 0
                    await self.call(self.driver.set, "enable", 1)
                    await self.run(self.observations(1))


def _windows(size: Engine) -> dict[str, Window]:
    row, step = 1 << size.row_bits, 1 << size.row_bits + size.cell_bits
    shapes, biases, weights = (address for address, _ in regmap.TABLES.values())
    return {
        "shapes": Window(shapes, MAX_LAYERS),
        "biases": Window(biases, size.tiles * row, 32, 1 if size.rows == row else row),
        "weights": Window(weights, size.steps * step, 32, step),
    }


@pyuvm.test()
class EngineBus(EngineTest):
    """With every channel stalling: the tables read back, and refused accesses do no harm."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            size, bus = self.size, self.driver.bus
            self.env.bus.driver.stall(self.rng, 0.3)
            ends = {one.address: 4 * one.words for one in _windows(size).values()}
            shapes = regmap.TABLES["shapes"][0]
            await self.load_random(2)
            await self.refused(
                *(BusItem(table, bytes(4)) for table in ends),
                *(BusItem(table, length=4) for table in ends),
                BusItem(regmap.REGISTERS["enable"][0], b"\0"),
                BusItem(regmap.REGISTERS["observations"][0], bytes(4)),
                BusItem(0xFC, length=4),
            )
            await self.run(self.observations(3))

            await self.call(self.driver.pause)
            await self.refused(
                *(BusItem(table + end, bytes(4)) for table, end in ends.items()),
                *(BusItem(table, bytes(2)) for table in ends),
                *(BusItem(shapes, (size.width + 1 << at).to_bytes(4, "little")) for at in (0, 13)),
            )
            for name, words in tables.Tables.of(size, self.layers, False).blocks(size).items():
                seen = await self.call(bus.read, regmap.TABLES[name][0], len(words))
                assert np.array_equal(seen, words.astype(np.uint32)), f"the table {name}"
            await self.call(self.driver.set, "enable", 1)
            await self.run(self.observations(3))


@pyuvm.test()
class EngineMap(EngineTest):
    """Its registers through the register layer, no alias of any address, and its tables' memory."""

    class Sequence(EngineSequence):
        async def body(self) -> None:
            size = self.size
            model = Registers(regmap, self.sequencer, vars(size) | {"id": driver.ID})
            await model.bash("enable")
            await self.env.reset()
            await model.check_reset()

            await check_map(self, regmap, _windows(size), spare="biases")
            await self.load_random(2)
            await self.run(self.observations(3))

"""The bus and the commands."""

from dataclasses import replace

import numpy as np
import pyuvm
from cocotb.triggers import ClockCycles

from qloom.hw import regmap
from qloom_model.state import NO_LIMIT, RULES
from qloom_tb.agents.bus import BusItem
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job, random_mdp, random_start
from qloom_tb.core.sequences import HostSequence


class _Small(HostSequence):
    async def load_small(self) -> None:
        """A job that runs until it is stopped."""
        mdp = random_mdp(self.rng, self.size, states=min(self.size.states, 2))
        job = random_job(
            self.rng,
            self.size,
            mdp,
            min(self.size.learners, 2),
            rule=RULES[self.rng.integers(3)],
            updates=NO_LIMIT,
        )
        await self.load(job, random_start(self.rng, job))

    async def stop(self) -> None:
        await self.call(self.driver.set, "command", regmap.STOP)
        await self.finish(stopped=True)


@pyuvm.test()
class StopAndReset(CoreTest):
    """A stopped run goes on as if unbroken, even if reloaded. Reset keeps tables and ends a run."""

    class Sequence(_Small):
        async def body(self) -> None:
            await self.load_small()
            for _ in range(3):
                await self.begin(NO_LIMIT)
                await ClockCycles(self.env.dut.aclk, int(self.rng.integers(100, 300)))
                await self.call(self.driver.set, "command", regmap.START | regmap.CLEAR)  # ignored
                await self.stop()
            before = await self.read_back()
            await self.env.reset()
            after = await self.call(self.driver.snapshot)
            assert replace(before, saturations=0).difference(after) is None

            job = self.driver.job
            await self.load_small()
            await self.load(job, before)
            await self.begin(NO_LIMIT)
            await ClockCycles(self.env.dut.aclk, int(self.rng.integers(150, 300)))
            await self.env.reset()
            assert [await self.call(self.driver.get, name) for name in ("status", "events")] == [
                0,
                0,
            ]
            await self.load_small()
            await self.run(10)


@pyuvm.test()
class BusAccess(CoreTest):
    """With every channel stalling: all that is loaded reads back, and bad accesses are refused."""

    class Sequence(_Small):
        async def body(self) -> None:
            self.env.bus.driver.stall(self.rng, 0.3)
            await self.load_small()
            await self.check_problem()

            def write(register: str, value: int, size: int = 4) -> BusItem:
                return BusItem(regmap.REGISTERS[register][0], value.to_bytes(size, "little"))

            q_a = regmap.TABLES["q_a"][0]
            past = 4 * self.size.tables * self.size.table_words
            await self.refused(
                BusItem(0xFFC, length=4),
                BusItem(0xFFC, bytes(4)),
                BusItem(q_a + past, b"\1\0\0\0"),
                BusItem(q_a, b"\1\1"),
                BusItem(regmap.TABLES["team"][0] + 16 * self.size.shared, bytes(4)),
                write("outside", 1 + (self.size.lanes == 1)),
                write("id", 0),
                write("step_limit", 3, size=1),
                write("rule", 3),
                write("learners", 0),
                write("learners", self.size.learners + 1),
                write("states", self.size.states + 1),
                write("actions", self.size.actions + 1),
            )
            await self.begin(NO_LIMIT)
            schedule = regmap.BANKS["schedule"][0]
            await self.refused(
                BusItem(q_a, b"\1\0\0\0"),
                BusItem(q_a, length=4),
                BusItem(schedule, bytes(4)),
                write("update_limit", 0),
            )
            assert await self.call(self.driver.get, "status") == 1
            await self.stop()
            await self.read_back()

        async def refused(self, *items: BusItem) -> None:
            for item in items:
                assert (await self.access(item)).refused, (
                    f"the access at {item.address:#x} was accepted"
                )
                assert await self.call(self.driver.get, "events") == regmap.BUS_ERROR
                assert self.env.dut.irq.value
                await self.call(self.driver.set, "events", regmap.BUS_ERROR)

        async def check_problem(self) -> None:
            job = self.driver.job
            for name, value in job.config._asdict().items():
                assert await self.call(self.driver.get, name) == value, name
            for name, values in self.driver.problem_tables(job).items():
                words = await self.call(self.driver.bus.read, regmap.TABLES[name][0], values.size)
                bits = self.size.q_bits if name == "outcome_reward" else 32
                assert np.array_equal(words, values.ravel().astype(np.int64) % (1 << bits)), name

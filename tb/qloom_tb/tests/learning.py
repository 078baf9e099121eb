"""Learning against the on-chip environment."""

import pyuvm

from qloom.mdp.mdp import MDP
from qloom.stacks.jamming import jamming
from qloom_model.state import RULES
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job, random_mdp, random_tables
from qloom_tb.core.sequences import HostSequence


@pyuvm.test()
class FullPipeline(CoreTest):
    """Every slot runs at once, on `jamming` if it fits."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            fits = self.size.states >= 10 and self.size.actions >= 8 and self.size.columns >= 296
            mdp = jamming() if fits else random_mdp(self.rng, self.size)
            rule = RULES[self.rng.integers(3)]
            await self.load(
                random_job(
                    self.rng,
                    self.size,
                    mdp,
                    self.size.slots,
                    rule=rule,
                    updates=60,
                    step_limit=100,
                    target_period=25,
                )
            )
            await self.run(60)


@pyuvm.test()
class RandomProblems(CoreTest):
    """Each rule on a random problem, from random tables, in two legs and then read back."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            for rule in RULES:
                length = {"updates": 80} if self.rng.random() < 0.5 else {"episodes": 20}
                job = random_job(
                    self.rng,
                    self.size,
                    random_mdp(self.rng, self.size),
                    min(self.size.slots, 3),
                    rule=rule,
                    **length,
                )
                await self.load(job, random_tables(self.rng, job))
                await self.run(int(self.rng.integers(1, 10)))
                await self.run(80)
                await self.read_back()


@pyuvm.test()
class SelfLoops(CoreTest):
    """One state that follows itself, with tiny rewards: each update can tie or change the best."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            for rule in RULES:
                mdp = random_mdp(self.rng, self.size, states=1, reward_bits=2)
                await self.load(
                    random_job(
                        self.rng,
                        self.size,
                        mdp,
                        min(self.size.slots, 6),
                        rule=rule,
                        updates=50,
                        epsilon=0.3,
                        step_limit=100,
                    )
                )
                await self.run(50)


@pyuvm.test()
class Saturation(CoreTest):
    """α = γ = 1 with the largest and the smallest reward, which must clip and be counted."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            top = 1 << (self.size.q_bits - 1)
            for reward in top - 1, -top:
                mdp = MDP.from_outcomes("loop", 1, 1, [(0, 0, 0, 1, reward, False)], [1])
                await self.load(
                    random_job(self.rng, self.size, mdp, 1, rule="q", updates=8, alpha=1, gamma=1)
                )
                await self.run(8)
                seen = await self.read_back()
                assert (seen.q[0, 0, 0, 0], seen.saturations) == (reward, 7)

"""The clocks a second of the pyuvm bench under Verilator, with its scoreboard and cover points."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pyuvm

from qloom.mdp.jamming import jamming
from qloom_tb import plan
from qloom_tb.core.case import CoreTest
from qloom_tb.core.jobs import random_job
from qloom_tb.core.sequences import HostSequence
from qloom_tb.launch import Bench


@pyuvm.test()
class Flat(CoreTest):
    """An update in nearly every clock, which is the most that the scoreboard can be given."""

    class Sequence(HostSequence):
        async def body(self) -> None:
            fixed = {"rule": "q", "updates": 5000, "step_limit": 100, "epsilon": 0.5}
            await self.load(random_job(self.rng, self.size, jamming(), self.size.slots, **fixed))
            await self.run(5000)


def main() -> None:
    for group in "core", "actors", "engine":
        (case,) = plan.cases(group)
        flat = replace(case, modules=["bench"], tests=["Flat"], scripts=[Path(__file__).absolute()])
        for label, one in [("every test", case), ("a full pipeline", flat)][
            : 1 + (group != "engine")
        ]:
            with tempfile.TemporaryDirectory() as folder:
                outcome = Bench(one, "verilator").run(1, Path(folder))
            if outcome.failures:
                sys.exit(f"{outcome.failures}")
            pace = outcome.clocks / sum(outcome.seconds.values())
            print(f"{group}, {label}: {outcome.clocks:,} clocks, {pace:,.0f} a second", flush=True)


if __name__ == "__main__":
    main()

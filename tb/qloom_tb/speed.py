"""The clocks a second of the pyuvm bench under Verilator, with its scoreboard and cover points."""

import json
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


def main(seed: int) -> None:
    found = {}
    for group in "core", "actors", "engine":
        (case,) = plan.cases(group)
        flat = {"a full pipeline": replace(case, modules=["qloom_tb.speed"], tests=["Flat"])}
        for label, one in ({"every test": case} | ({} if group == "engine" else flat)).items():
            with tempfile.TemporaryDirectory() as folder:
                outcome = Bench(one, "verilator").run(seed, Path(folder))
            if outcome.failures:
                sys.exit(f"{outcome.failures}")
            found[f"{group}, {label}"] = outcome.clocks / sum(outcome.seconds.values())
    print(json.dumps(found))


if __name__ == "__main__":
    main(int(sys.argv[1]))

"""Export a learner for the fan, and simulate the two together: python examples/fan/run.py

The bundle is left in build/fan. To use your own plant, copy this folder and edit the other files.
"""

from pathlib import Path

import qloom
from qloom.hw import tools

here, bundle = Path(__file__).resolve().parent, Path("build/fan").resolve()

qloom.export(
    learn=True,
    sensors=here / "fan.toml",
    actions=4,
    bus="none",
    part="up5k",
    name="fan",
    out=bundle,
    force=True,
)

icarus = tools.require(tools.ICARUS)  # from PATH, or else fetched
sources = [*here.glob("*.v"), *bundle.glob("rtl/*.v")]
icarus.run(["-g2005", "-s", "fan_bench", "-o", "build/fan.vvp", *sources])
print("The mean cost of a step:")
print(tools.run("vvp", ["vvp", "-n", "build/fan.vvp"], env=icarus.environment()), end="")

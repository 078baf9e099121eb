"""The online learner's area and speed on the ECP5-25F, and its share of an iCE40 UP5K."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qloom.bench.measurements import Row
from qloom.hw import design, tops
from qloom.hw.online import Online
from qloom.hw.parts import PARTS
from qloom.hw.synthesis import Flow

_VARIANTS = {
    "32 × 4": Online(),
    "with a bus": Online(bus=True),
    "double": Online(rule="double"),
    "α = 0.1, γ = 0.99": Online(alpha=0.1, gamma=0.99),
    "1,024 × 16": Online(1024, 16),
}
_AREA = {"luts": "LUTs", "flip_flops": "flip-flops", "block_rams": "block RAMs", "dsps": "DSPs"}
_PLACER_SEEDS = 3


def measure(seed: int) -> Iterator[Row]:
    small = PARTS["up5k"]
    for name, learner in _VARIANTS.items():
        what, found = f"Online learner, {name}", routed(learner, "ecp5-25f", _PLACER_SEEDS)
        for key, unit in _AREA.items():
            yield Row(f"{what}: {unit}", unit, found[key])
        yield Row(f"{what}: steps", "M/s", found["fmax_mhz"] / learner.step_clocks)
        if sum(small.rams(*memory) for memory in learner.memories) <= small.room.block_rams:
            cells = routed(learner, "up5k", 1)["luts"]
            yield Row(f"{what}: UP5K", "% of the cells", 100 * cells / small.room.luts)


def routed(learner: Online, part: str, seeds: int) -> dict[str, Any]:
    """The figures of a learner that starts cold, with every port registered."""

    def fill(folder: Path) -> list[str]:
        wanted = {f"{module}.v" for module in tops.modules(learner.top)}
        return [name for name in design.copy_sources(folder) if name in wanted]

    parameters = learner.verilog()
    ports = tops.ports(learner.top, parameters)
    return Flow(PARTS[part]).measure(fill, learner.top, ports, seeds, parameters)

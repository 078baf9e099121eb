"""The latency of one trajectory at several sizes, and the updates a clock of a full chip."""

from collections.abc import Iterator

import qloom
from qloom.bench.measurements import Row
from qloom.hw.driver import Driver
from qloom.hw.parameters import Parameters
from qloom.hw.streams import Observation
from qloom.hw.verilated import Verilated
from qloom.tabular import job
from qloom.tabular.formats import QFormat

_SIZES = {
    "One learner, 16 × 8": Parameters(q_bits=18),
    "One actor, 16 × 8": Parameters(q_bits=18, shared=True),
    "One actor, 512 × 8": Parameters(512, 8, 32, 18, 4096, shared=True),
    "One actor, 64 × 32": Parameters(64, 32, 32, 18, 2048, shared=True),
}
_STEPS = 5000


def measure(seed: int) -> Iterator[Row]:
    for what, size in _SIZES.items():
        core, settings = (
            Verilated(size),
            {"step_limit": 2 * _STEPS, "actors": size.shared * 1 or None},
        )
        driver = Driver(core)
        driver.load(job.outside(size.states, size.actions, QFormat(size.q_bits, 0), **settings))
        driver.start(_STEPS)
        core.serve(lambda beat: Observation(beat.slot, 0))  # a plant that answers on the next clock
        driver.finish()
        yield Row(what, "clocks to the action", round(driver.get("cycles") / _STEPS) - 1)
    chip = qloom.sweep(
        "jamming", lanes=9, seeds=288, seed=seed, q_bits=18, updates=100_000, curve_points=1
    )
    yield Row("Nine lanes", "updates a clock", chip.updates / chip["cycles"])

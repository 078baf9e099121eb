"""The latency of one trajectory at several sizes, and the updates a clock of a full chip."""

import qloom
from qloom.hw.driver import Driver
from qloom.hw.parameters import Parameters
from qloom.hw.streams import Observation
from qloom.hw.verilated import Verilated
from qloom.tabular import job
from qloom.tabular.formats import QFormat

SIZES = [
    Parameters(q_bits=18),
    Parameters(q_bits=24),
    Parameters(q_bits=18, shared=True),
    Parameters(512, 8, 32, 18, 4096, shared=True),
    Parameters(64, 32, 32, 18, 2048, shared=True),
]
CHIP = Parameters(q_bits=18, lanes=9)
STEPS = 5000


def clocks_a_step(size: Parameters) -> int:
    """For one trajectory, against a plant on the stream ports that answers on the next clock."""
    core, settings = Verilated(size), {"actors": 1} if size.shared else {}
    driver = Driver(core)
    q_format = QFormat(size.q_bits, 0)
    driver.load(job.outside(size.states, size.actions, q_format, step_limit=2 * STEPS, **settings))
    driver.start(STEPS)
    core.serve(lambda beat: Observation(beat.slot, 0))
    driver.finish()
    return round(driver.get("cycles") / STEPS)


def main() -> None:
    for size in SIZES:
        print(f"{size}: {clocks_a_step(size) - 1} clocks from observation to action", flush=True)
    chip = qloom.sweep(
        "jamming", lanes=CHIP.lanes, seeds=CHIP.learners, q_bits=18, updates=100_000, curve_points=1
    )
    print(f"{CHIP}: {chip.updates / chip.cycles:.3f} updates a clock")


if __name__ == "__main__":
    main()

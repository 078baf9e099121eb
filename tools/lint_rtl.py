"""Verilator's -Wall on the RTL, as Verilog-2005, at the reference size and at awkward ones."""

import sys
from dataclasses import replace

from qloom.hw import design, tools
from qloom.hw.engine.size import AWKWARD_ENGINES, Engine
from qloom.hw.online import AWKWARD_LEARNERS, Online
from qloom.hw.parameters import AWKWARD_SIZES, Parameters
from qloom.hw.parts import ULX3S
from qloom.support.errors import QloomError

_LARGEST = Parameters(states=65536, actions=16, slots=4, q_bits=32, columns=1 << 20)
_WIDEST = Parameters(states=256, actions=64, slots=256)


def lint(top: str, size: Parameters | Engine | Online, *more: str) -> None:
    """Raise on any warning."""
    options = ["--lint-only", "-Wall", "--default-language", "1364-2005"]
    parameters = [f"-G{name}={value}" for name, value in size.verilog().items()]
    tools.require(tools.VERILATOR).run(
        [*options, "--top-module", top, *parameters, *more, *design.sources()]
    )


if __name__ == "__main__":
    sizes = [Parameters(), *AWKWARD_SIZES, _LARGEST, _WIDEST, Parameters(lanes=2)]
    sizes += [replace(size, shared=True) for size in (Parameters(), _LARGEST, _WIDEST)]
    engines = [Engine(), *AWKWARD_ENGINES, Engine(16, 16, 18, 4096, 4096, 4096), Engine(1, 256)]
    learners = [Online(), *AWKWARD_LEARNERS, Online(8192, 128), Online(65536, 16, rule="target")]
    learners += [replace(learner, bus=True) for learner in learners]
    try:
        for learner in learners:
            lint(learner.top, learner, '-GIMAGES="images/"')
        for engine in engines:
            lint(design.ENGINE, engine)
        for size in sizes:
            lint(design.CORE, size)
        lint(design.SERIAL_TOP, ULX3S.size)
    except QloomError as error:
        sys.exit(f"qloom: {error}")
    print(f"Verilator has no warning at {len(sizes) + len(engines) + len(learners)} sizes.")

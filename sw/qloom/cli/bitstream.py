"""Build the core and a UART bridge into a bitstream for the ULX3S."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from qloom.api.options import BitstreamOptions
from qloom.cli.synth import routed
from qloom.hw.parts import ULX3S

OPTIONS = BitstreamOptions


def run(**given: Any) -> dict[str, Any]:
    from qloom.hw.bitstream import build

    options = OPTIONS(**given)
    size = options.size(ULX3S.size)
    return build(ULX3S, size, Path(options.out), options.force, options.block_registers)


def describe(result: dict[str, Any], args: Namespace) -> str:
    met = "Timing is met at {clock_mhz:g} MHz. Bitstream: {bitstream}".format(**result)
    return f"{routed(result)}\n{met}"

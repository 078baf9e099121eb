"""Fmax and area on the reference ECP5."""

import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qloom.hw import design, ecp5, tools
from qloom.hw.parameters import Parameters
from qloom.support.errors import QloomError
from qloom.support.parallel import threads

_OPTIONS = "--speed=8", "--freq=200", "--timing-allow-fail"


def measure(size: Parameters, seeds: int = 3, block_registers: bool = False) -> dict[str, Any]:
    """The figures of a core with registered ports."""
    ecp5.check_core(size)
    top = design.TIMING_TOP
    return asdict(size) | routed(design.copy_sources, top, size.verilog(), seeds, block_registers)


def routed(
    fill: Callable[[Path], Sequence[str]],
    top: str,
    parameters: Mapping[str, int],
    seeds: int,
    block_registers: bool,
) -> dict[str, Any]:
    """The area, and the median Fmax over placer seeds. `fill` puts sources in a folder."""
    if seeds < 1:
        raise QloomError(f"seeds is {seeds}; give 1 or more")
    with tempfile.TemporaryDirectory(prefix="qloom-") as name:
        netlist = ecp5.synthesise(Path(name), fill(Path(name)), top, parameters, block_registers)
        with threads() as pool:
            routes = list(
                pool.map(lambda seed: ecp5.route(netlist, seed + 1, *_OPTIONS), range(seeds))
            )
    fmax = [route["fmax_mhz"] for route in routes]
    return {
        "part": "LFE5U-85F, speed grade 8",
        "block_registers": block_registers,
        **routes[0],
        "fmax_mhz": statistics.median(fmax),
        "fmax_mhz_by_seed": fmax,
        "yosys": tools.require(tools.YOSYS).version,
    }

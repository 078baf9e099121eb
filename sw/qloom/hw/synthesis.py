"""Fmax and area on the reference ECP5."""

import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qloom.errors import QloomError
from qloom.hw import design, ecp5, tools
from qloom.hw.parameters import Parameters

_OPTIONS = "--speed=8", "--freq=200", "--timing-allow-fail"


def measure(size: Parameters, seeds: int = 3) -> dict[str, Any]:
    """The median Fmax over so many placer seeds, and the area, of a core with registered ports."""
    if seeds < 1:
        raise QloomError(f"seeds is {seeds}; give 1 or more")
    with tempfile.TemporaryDirectory(prefix="qloom-") as name:
        folder = Path(name)
        ecp5.synthesise(folder, design.TIMING_TOP, size)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            routes = list(
                pool.map(lambda seed: ecp5.route(folder, seed + 1, *_OPTIONS), range(seeds))
            )
    fmax = [route["fmax_mhz"] for route in routes]
    return {
        "part": "LFE5U-85F, speed grade 8",
        **asdict(size),
        **routes[0],
        "fmax_mhz": statistics.median(fmax),
        "fmax_mhz_by_seed": fmax,
        "yosys": tools.require(tools.YOSYS).version,
    }

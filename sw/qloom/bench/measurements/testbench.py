"""The clocks a second of the pyuvm bench under Verilator, with its scoreboard and cover points."""

import json
from collections.abc import Iterator
from pathlib import Path

from qloom.bench.measurements import Row
from qloom.bench.process import python


def measure(seed: int) -> Iterator[Row]:
    printed = python(Path(), "-m", "qloom_tb.speed", seed).printed
    for what, pace in json.loads(printed.splitlines()[-1]).items():
        yield Row(f"pyuvm, {what}", "clocks/s", pace)

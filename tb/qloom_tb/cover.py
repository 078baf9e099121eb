"""Functional cover points, in cocotb-coverage's database."""

import json
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import product
from pathlib import Path

from cocotb_coverage.coverage import CoverCross, CoverPoint, coverage_db

FILE = "cover.json"  # in a simulation's folder


def point(name: str, *axes: Iterable[Hashable]) -> Callable[..., None]:
    """Declare `group.name`, with a bin for each combination. Gives the function that samples it.

    A value that was seen before costs next to nothing, and one that has no bin is ignored.
    """
    sample = CoverPoint(name, bins=list(product(*axes)))(lambda values: None)
    return cache(lambda *values: sample(values))


def bins() -> dict[str, dict[str, bool]]:
    """Of each point that has been declared, and whether they were hit."""
    return {
        name: {
            " / ".join(map(str, one if isinstance(one, tuple) else [one])): hits >= item.at_least
            for one, hits in item.detailed_coverage.items()
        }
        for name, item in coverage_db.items()
        if isinstance(item, CoverPoint | CoverCross)
    }


def save(path: Path) -> None:
    """Write `bins`."""
    path.write_text(json.dumps(bins()), encoding="utf-8")

"""Figures of qloom, beside a baseline where there is one. Each module has a `measure` of a seed."""

import json
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Row(NamedTuple):
    """Of a measure of which less is better, unless it is a rate."""

    what: str
    unit: str
    ours: float
    peer: str | None = None
    theirs: float | None = None


def seconds(call: Callable[[], Any], repeats: int = 5) -> float:
    """The median, after a call that may compile."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def report(rows: Iterable[Row]) -> None:
    """Print them, with how many times better qloom did."""
    found = {}
    for what, unit, ours, peer, theirs in rows:
        ratio = theirs and (ours / theirs if unit.endswith("/s") else theirs / ours)
        found[what] = {"unit": unit, "qloom": ours, "peer": peer, "theirs": theirs, "ratio": ratio}
    print(json.dumps(found))

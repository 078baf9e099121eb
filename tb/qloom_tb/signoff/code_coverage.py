"""Verilator's line and toggle coverage, merged by source over instances, sizes and runs."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from qloom.hw import design

FLAGS = "--coverage-line", "--coverage-toggle"
FILE = "coverage.dat"  # in a simulation's folder
KINDS = "line", "toggle"


class Point(NamedTuple):
    """A block or a branch of a line, or one way that one bit can change."""

    kind: str
    module: str
    line: int
    what: str


def merged(paths: Iterable[Path]) -> dict[Point, bool]:
    """Whether each point was hit anywhere."""
    hits: dict[Point, bool] = defaultdict(bool)
    for path in paths:
        for text, count in re.findall(
            r"(?m)^C '\x01(.*)' (\d+)$", path.read_text(encoding="utf-8")
        ):
            keys = dict(pair.split("\x02") for pair in text.split("\x01"))
            kind = "toggle" if "toggle" in keys["page"].split("/")[0] else "line"
            # A generate block's copies are one piece of source.
            what = re.sub(r"^.*\.", "", keys["o"]) if kind == "toggle" else keys["o"]
            hits[Point(kind, Path(keys["f"]).stem, int(keys["l"]), what)] |= count != "0"
    return hits


def waiver(point: Point) -> str | None:
    """The reason that waivers.toml gives for a point, if any."""
    subject = point.what if point.kind == "toggle" else source(point.module, point.line)
    for one in _waivers():
        pattern = one.get(point.kind)
        if pattern and re.fullmatch(one["module"], point.module) and re.search(pattern, subject):
            return " ".join(one["reason"].split())
    return None


def summary(hits: dict[Point, bool]) -> dict[str, Any]:
    """For each kind: its counts, what was missed by line, and what was waived by reason."""
    result: dict[str, Any] = {}
    for kind in KINDS:
        own = sorted(point for point in hits if point.kind == kind)
        missed: dict[tuple[str, int], list[str]] = defaultdict(list)
        waived: dict[str, int] = defaultdict(int)
        for point in (point for point in own if not hits[point]):
            if reason := waiver(point):
                waived[reason] += 1
            else:
                missed[point.module, point.line].append(point.what)
        hit = sum(hits[point] for point in own)
        result[kind] = {
            "points": len(own),
            "hit": hit,
            "waived": dict(waived),
            "share": hit / max(1, len(own) - sum(waived.values())),
            "missed": [(*place, source(*place), what) for place, what in missed.items()],
        }
    return result | {"modules": sorted({point.module for point in hits})}


@cache
def source(module: str, line: int) -> str:
    """A line of qloom's Verilog."""
    (path,) = design.RTL.glob(f"*/{module}.v")
    return path.read_text(encoding="utf-8").splitlines()[line - 1].strip()


@cache
def _waivers() -> list[dict[str, str]]:
    text = Path(__file__).with_name("waivers.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["waiver"])

"""A top's ports, and the modules that it needs under a prefix of the user's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from qloom.hw import design

_UNUSED = {"qloom_actors"}  # named only in a branch that a bundle's parameters never take


class Port(NamedTuple):
    name: str
    output: bool
    bits: int


def ports(module: str, parameters: Mapping[str, int]) -> list[Port]:
    """Those of a module that declares one a line, as wide as a number or a parameter's multiple."""
    pattern = r"^ +(in|out)put +\w+ +(?:\[(\d+)(?:\*(\w+)-1)?:0\] +)?(\w+)"
    return [
        Port(name, way == "out", int(top) * parameters[times] if times else int(top or 0) + 1)
        for way, top, times, name in re.findall(pattern, _texts()[module], re.MULTILINE)
    ]


def needed(top_text: str) -> dict[str, str]:
    """The text of every module that this one instantiates, at any depth."""
    texts, found, waiting = _texts(), dict[str, str](), [top_text]
    while waiting:
        names = set(re.findall(r"^ +(qloom_\w+) +(?:#|u_)", waiting.pop(), re.MULTILINE))
        fresh = {name: texts[name] for name in (names & texts.keys()) - _UNUSED - found.keys()}
        found |= fresh
        waiting += fresh.values()
    return dict(sorted(found.items()))


def prefixed(text: str, name: str) -> str:
    """With the prefix of every module and macro changed."""
    return re.sub(
        r"\b(?:(qloom)|QLOOM)_", lambda found: f"{name if found[1] else name.upper()}_", text
    )


def _texts() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in design.sources()}

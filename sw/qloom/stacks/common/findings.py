"""What a stack's command found, for its report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

Table: TypeAlias = Mapping[str, Mapping[str, Any]]  # row: {column: value}


class Picture(NamedTuple):
    title: str
    svg: str  # base64
    note: str = ""


class Claim(NamedTuple):
    """Something that the paper says, and what was measured."""

    claim: str
    reproduced: bool
    measured: str


@dataclass(frozen=True)
class Findings:
    methods: Table
    pictures: Callable[[], Iterable[Picture]] = tuple  # called only if a page is written
    tables: Mapping[str, Table] = field(default_factory=dict)
    claims: Sequence[Claim] = ()
    flags: Sequence[str] = ()  # what the reader must know before trusting the figures
    curves: Mapping[str, Any] = field(default_factory=dict)
    passed: bool | None = None  # the check of the RTL
    verdict: str = ""

    def stored(self) -> dict[str, Any]:
        """For JSON, without the parts that are empty."""
        parts = {name: part for name, part in vars(self).items() if name != "pictures"}
        return {name: part for name, part in parts.items() if part or part is False}


def beside(methods: Table, metric: str, allowed: float) -> dict[str, Any]:
    """Whether the RTL's figure, of which less is better, is within a share of floating point's."""
    floating, rtl = (methods[name][metric] for name in ("float", "rtl"))
    verdict = (
        f"{metric} is {rtl:.5g} on the RTL and {floating:.5g} in floating point: "
        f"{rtl / floating - 1:+z.2%}, where {allowed:+.0%} is allowed."
    )
    return {"passed": bool(rtl / floating - 1 <= allowed), "verdict": verdict}


def raised(methods: Table, flags: Mapping[str, str]) -> list[str]:
    """A sentence for each of these counts, by its meaning, that some method has."""
    sentences = []
    for flag, meaning in flags.items():
        if names := [name for name, found in methods.items() if found[flag]]:
            who = "every method" if len(names) == len(methods) > 1 else ", ".join(names)
            sentences.append(f"{flag} counts the times that {meaning}; it was raised for {who}.")
    return sentences

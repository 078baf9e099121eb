"""Phrases that several commands print."""

from collections.abc import Mapping
from typing import Any


def totals(report: Mapping[str, Any]) -> str:
    """The work done, and the time that it took."""
    text = "{updates:,} updates and {episodes:,} episodes in {seconds:.3g} s".format(**report)
    if report["cycles"]:
        text += f" and {report['cycles']:,} clocks"
    if report["saturations"]:
        text += f"; {report['saturations']:,} updates saturated"
    return text + "."


def value(number: float | None) -> str:
    """A return, which at γ = 1 may have no bound."""
    return "unbounded" if number is None else f"{number:.6g}"


def against_optimum(report: Mapping[str, Any]) -> str:
    """A policy's value beside the optimal one."""
    return f"{value(report['policy_value'])}, optimum {value(report['optimal_value'])}"


def over_seeds(group: Mapping[str, Any]) -> str:
    """How a sweep's runs of one setting did."""
    count = "{near_optimal_runs} of {runs}".format(**group)
    return f"mean policy value {against_optimum(group)}; {count} seeds within 1%"


def table(redone: Mapping[str, Any]) -> list[str]:
    """One of the jamming study's tables."""
    form = "{:.3g}" if redone["unit"] == "ms" else "{:,.0f}"
    lines = [f"{redone['title']}: median, and 95% interval"]
    for row in redone["rows"]:
        speed = ("never" if end is None else form.format(end) for end in row["speed"].values())
        lines.append("  {:30}{} ({} to {})".format(row["label"], *speed))
    return [*lines, f"  {redone['verdict']}"]


def routed(result: Mapping[str, Any]) -> str:
    """A routed core's size, Fmax and area."""
    slots = "{slots} actors" if result["shared"] else "{slots} learners"
    slots = "{lanes} lanes of " + slots if result["lanes"] > 1 else slots
    return (
        "{states} states × {actions} actions, " + slots + ", {q_bits}-bit Q, on the {part}\n"
        "Fmax {fmax_mhz} MHz; {luts:,} LUTs, {flip_flops:,} flip-flops, {block_rams} block RAMs, "
        "{dsps} DSPs"
    ).format(**result)

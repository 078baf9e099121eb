"""Phrases that several commands print."""

from collections.abc import Mapping
from typing import Any

from qloom.support.formatting import figure


def totals(report: Mapping[str, Any]) -> str:
    """The work done, and the time that it took."""
    text = "{updates:,} updates and {episodes:,} episodes in {seconds:.3g} s".format(**report)
    if report["cycles"]:
        text += f" and {report['cycles']:,} clocks"
    if report["saturations"]:
        text += f"; {report['saturations']:,} updates saturated"
    return text + "."


def left_out(result: Mapping[str, Any]) -> list[str]:
    """What of the input played no part, and the states that end an episode for lack of rows."""
    lines = []
    for key, text, most in [
        ("ignored", "Ignored in the input", 100),
        ("rowless", "These states have no rows, so they end an episode", 10),
    ]:
        if names := result.get(key):
            more = f" and {len(names) - most:,} more, which --json lists" * (len(names) > most)
            shown = (tuple(name) if isinstance(name, list) else name for name in names[:most])
            lines.append(f"{text}: {', '.join(map(label, shown))}{more}.")
    return lines


def within_limit(result: Mapping[str, Any]) -> list[str]:
    """What is earned before the problem's time limit, if it has one."""
    if (earned := result.get("value_within_limit")) is None:
        return []
    return [
        f"Within its time limit of {result['time_limit']:,} steps, it is worth {value(earned)}."
    ]


def value(number: float | None) -> str:
    """A return, which at γ = 1 may have no bound."""
    return "unbounded" if number is None else f"{number:.6g}"


def label(name: object) -> str:
    """A state or an action, with nothing in it that a terminal would act on."""
    text = "none" if name is None else str(name)
    return text if text.isprintable() else repr(text)


def estimate(found: Mapping[str, Any]) -> str:
    """With its 95% interval, if it has one."""
    bounded = found["low"] is not None
    return ("{value:.4g} ({low:.4g} to {high:.4g})" if bounded else "{value:.4g}").format(**found)


def against_optimum(report: Mapping[str, Any]) -> str:
    """A policy's value beside the optimal one."""
    return f"{value(report['policy_value'])}, optimum {value(report['optimal_value'])}"


def with_epsilon(exploring: Mapping[str, Any]) -> str:
    """The condition under which an on-policy run is judged."""
    return f"exploring with ε = {exploring['epsilon']:g}"


def over_seeds(group: Mapping[str, Any]) -> str:
    """How a sweep's runs of one setting did."""
    if group["near_optimal"] is None:
        return f"mean policy value {estimate(group['estimates']['policy_value'])}"
    if exploring := group["exploring"]:
        return (
            f"{with_epsilon(exploring)}, mean policy value {against_optimum(exploring)}; "
            f"{exploring['near_optimal_runs']} of {group['runs']} seeds within 1%; "
            f"without exploring, {against_optimum(group)}"
        )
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


def columns(rows: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A table of figures, with a row for each name."""
    heads = list(dict.fromkeys(head for row in rows.values() for head in row))
    cells = [
        ["", *heads],
        *([name, *map(figure, map(row.get, heads))] for name, row in rows.items()),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells]

"""Train one table, and judge its policy against the optimum."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import formatting, options


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    options.add_training(parser, several=False)


def run(args: Namespace) -> dict[str, Any]:
    return qloom.train(**options.source(args), **options.training(args)).data


def describe(result: dict[str, Any], args: Namespace) -> str:
    if sampled := result["sampled"]:
        value, total = (
            formatting.estimate(sampled[key]) for key in ("policy_value", "episode_return")
        )
        judged = (
            f"Over {sampled['episodes']:,} episodes, with 95% intervals: policy value {value}, "
            f"return {total}."
        )
    else:
        verdict = "within 1%" if result["near_optimal"] else f"NOT within 1%; {result['advice']}"
        judged = f"Policy value {formatting.against_optimum(result)}: {verdict}."
    lines = [formatting.totals(result), *formatting.left_out(result), judged]
    return "\n".join([*lines, f"Report: {args.out / 'report.html'}"])

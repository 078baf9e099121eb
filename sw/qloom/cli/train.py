"""Train one table, and judge its policy against the optimum."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import qloom
from qloom.api.options import TrainOptions
from qloom.cli import formatting
from qloom.cli.settings import check_used

OPTIONS = TrainOptions


def run(**given: Any) -> dict[str, Any]:
    check_used(given)
    return qloom.train(**given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    if sampled := result["sampled"]:
        value, total = (
            formatting.estimate(sampled[key]) for key in ("policy_value", "episode_return")
        )
        judged = (
            f"Over {sampled['episodes']:,} episodes, with 95% intervals: policy value {value}, "
            f"return {total}."
        )
    elif exploring := result["exploring"]:
        verdict = "within 1%" if exploring["near_optimal"] else "NOT within 1%"
        rest = ": within 1%" if result["near_optimal"] else f"; {result['advice']}"
        judged = (
            f"While {formatting.with_epsilon(exploring)}, "
            f"policy value {formatting.against_optimum(exploring)}: {verdict}.\n"
            f"Without exploring, policy value {formatting.against_optimum(result)}{rest}."
        )
    else:
        verdict = "within 1%" if result["near_optimal"] else f"NOT within 1%; {result['advice']}"
        judged = f"Policy value {formatting.against_optimum(result)}: {verdict}."
    lines = [formatting.totals(result), *formatting.left_out(result), judged]
    lines += formatting.within_limit(result)
    return "\n".join([*lines, f"Report: {Path(args.out, 'report.html')}"])

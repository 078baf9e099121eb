"""Train one table, and judge its policy against the optimum."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import options, wording


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    options.add_training(parser, several=False)


def run(args: Namespace) -> dict[str, Any]:
    return qloom.train(**options.source(args), **options.training(args)).data


def describe(result: dict[str, Any], args: Namespace) -> str:
    verdict = "within 1%" if result["near_optimal"] else f"NOT within 1%; {result['advice']}"
    return "\n".join(
        [
            wording.totals(result),
            f"Policy value {wording.against_optimum(result)}: {verdict}.",
            f"Report: {args.out / 'report.html'}",
        ]
    )

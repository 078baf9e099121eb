"""Train many seeds and settings, one learner each. An option may list several values."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import options, wording
from qloom.tabular.settings import SEEDS


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "--seeds",
        type=int,
        default=SEEDS,
        metavar="N",
        help=f"how many seeds, from --seed up (default: {SEEDS})",
    )
    options.add_training(parser, several=True)


def run(args: Namespace) -> dict[str, Any]:
    return qloom.sweep(seeds=args.seeds, **options.source(args), **options.training(args)).data


def describe(result: dict[str, Any], args: Namespace) -> str:
    groups = (f"{group['label']}: {wording.over_seeds(group)}" for group in result["groups"])
    return "\n".join([wording.totals(result), *groups, f"Report: {args.out / 'report.html'}"])

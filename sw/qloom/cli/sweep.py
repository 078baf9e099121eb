"""Train many seeds and settings, one table each. An option may list several values."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import formatting, options
from qloom.support.parallel import Pool
from qloom.tabular.settings import SEEDS


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "--seeds", type=int, metavar="N", help=f"how many seeds, from --seed up (default: {SEEDS})"
    )
    parser.add_argument(
        "--lanes", type=int, metavar="N", help="train on a simulated core of so many lanes"
    )
    parser.add_argument(
        "--tables", action="store_true", help="redo the jamming study's Tables 1 to 5, on 100 seeds"
    )
    options.add_fields(parser, Pool)
    options.add_training(parser, several=True)


def run(args: Namespace) -> dict[str, Any]:
    own = options.given(args, "seeds", "lanes", "tables", "workers", "scheduler")
    return qloom.sweep(**own, **options.source(args), **options.training(args)).data


def describe(result: dict[str, Any], args: Namespace) -> str:
    if args.tables:
        lines = [line for table in result["tables"] for line in formatting.table(table)]
    else:
        lines = [
            f"{group['label']}: {formatting.over_seeds(group)}; best run {group['best_run']}"
            for group in result["groups"]
        ]
    lines = [formatting.totals(result), *formatting.left_out(result), *lines]
    return "\n".join([*lines, f"Report: {args.out / 'report.html'}"])

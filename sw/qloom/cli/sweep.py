"""Train many seeds and settings, one table each. An option may list several values."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import qloom
from qloom.api.options import SweepOptions
from qloom.cli import formatting
from qloom.cli.settings import check_used

OPTIONS = SweepOptions


def run(**given: Any) -> dict[str, Any]:
    check_used(given)
    return qloom.sweep(**given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    if args.tables:
        lines = [line for table in result["tables"] for line in formatting.table(table)]
    else:
        lines = [
            f"{group['label']}: {formatting.over_seeds(group)}; best run {group['best_run']}"
            for group in result["groups"]
        ]
    lines = [formatting.totals(result), *formatting.left_out(result), *lines]
    return "\n".join([*lines, f"Report: {Path(args.out, 'report.html')}"])

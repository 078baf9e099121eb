"""Time each feature through the command line and Python, and race the peers that are installed."""

from argparse import ArgumentParser, Namespace
from typing import Any

from qloom.cli import formatting
from qloom.stacks.common.stack import Seeded


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="default: all, in about ten minutes"
    )
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("--seed", type=int, default=0, help="draws the inputs (default: 0)")


def run(args: Namespace) -> dict[str, Any]:
    from qloom import bench

    if args.list:
        return {"features": list(bench.FEATURES), "races": list(bench.RACES)}
    return bench.run(args.names, Seeded(args.seed).seed)


def describe(result: dict[str, Any], args: Namespace) -> str:
    if args.list:
        return "\n".join(f"{kind}: {' '.join(names)}" for kind, names in result.items())
    tables = [formatting.columns(result[kind]) for kind in ("features", "races") if result[kind]]
    skipped = [
        f"Skipped {name}, which needs {', '.join(needs)}."
        for name, needs in result["skipped"].items()
    ]
    return "\n\n".join("\n".join(lines) for lines in [*tables, skipped] if lines)

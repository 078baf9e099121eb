"""Show which tools and packages are ready, and how to get the rest."""

from argparse import ArgumentParser, Namespace
from typing import Any


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fetch", action="store_true", help="fetch the missing tools now, not at first use"
    )


def run(args: Namespace) -> dict[str, Any]:
    from qloom.hw.checkup import checkup

    return checkup(args.fetch)


def describe(result: dict[str, Any], args: Namespace) -> str:
    lines = [
        f"qloom {result['qloom']} on Python {result['python']}, with its cache in {result['cache']}"
    ]
    for name, found in (result["tools"] | result["packages"]).items():
        detail = found.get("path") or found.get("fix", "")
        lines.append(f"{name:20} {found['version'] or 'missing':18} {detail}".rstrip())
    return "\n".join(lines)

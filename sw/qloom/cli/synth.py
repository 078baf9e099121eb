"""Route the core on the reference ECP5, and give its Fmax and area."""

from argparse import ArgumentParser, Namespace
from typing import Any

from qloom.cli import options, wording
from qloom.hw.parameters import Parameters


def configure(parser: ArgumentParser) -> None:
    options.add_size(parser, Parameters())
    parser.add_argument(
        "--seeds", type=int, default=3, metavar="N", help="placer seeds (default: 3)"
    )


def run(args: Namespace) -> dict[str, Any]:
    from qloom.hw.synthesis import measure

    return measure(options.size(args), args.seeds)


def describe(result: dict[str, Any], args: Namespace) -> str:
    return f"{wording.routed(result)}\nFmax is the median of {result['fmax_mhz_by_seed']}."

"""Route a bundle or the core on the reference ECP5, and give its Fmax and area."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import formatting, options
from qloom.hw.parameters import Parameters
from qloom.support.errors import QloomError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", metavar="BUNDLE", help="default: the core itself")
    options.add_size(parser, Parameters())
    parser.add_argument(
        "--seeds", type=int, default=3, metavar="N", help="placer seeds (default: 3)"
    )


def run(args: Namespace) -> dict[str, Any]:
    if args.bundle is None:
        from qloom.hw.synthesis import measure

        return measure(options.size(args), args.seeds, args.block_registers)
    if options.size(args) != Parameters():
        raise QloomError("a bundle has its own size; leave out the options that set one")
    return qloom.synth(args.bundle, args.seeds, args.block_registers)


def describe(result: dict[str, Any], args: Namespace) -> str:
    text = formatting.routed(result)
    if len(each := result["fmax_mhz_by_seed"]) > 1:
        text += f"\nFmax is the median of {', '.join(map(str, each))}."
    if "latency_us" in result:
        text += "\nAn observation takes {latency_clocks:,} clocks, or {latency_us} µs.".format(
            **result
        )
    return text

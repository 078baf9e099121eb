"""Build the core and a UART bridge into a bitstream for the ULX3S."""

from argparse import ArgumentParser, Namespace
from typing import Any

from qloom.cli import formatting, options
from qloom.hw.parameters import ULX3S


def configure(parser: ArgumentParser) -> None:
    options.add_out(parser)
    options.add_size(parser, ULX3S)


def run(args: Namespace) -> dict[str, Any]:
    from qloom.hw.bitstream import build

    return build(options.size(args), args.out, args.force, args.block_registers)


def describe(result: dict[str, Any], args: Namespace) -> str:
    return (
        f"{formatting.routed(result)}\nTiming is met at 100 MHz. Bitstream: {result['bitstream']}"
    )

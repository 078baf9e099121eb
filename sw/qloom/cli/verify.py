"""Run a bundle's own bench on vectors from the golden model. A mismatch exits 1."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="the folder that export wrote")
    parser.add_argument("--sim", choices=["icarus", "verilator"], help="only this simulator")


def run(args: Namespace) -> dict[str, Any]:
    return qloom.verify(args.bundle, [args.sim]) if args.sim else qloom.verify(args.bundle)


def describe(result: dict[str, Any], args: Namespace) -> str:
    if result["faults"]:
        return "\n".join(f"FAIL: {fault}" for fault in result["faults"])
    return (
        f"PASS: {result['files']} files match their checksums, and {result['beats']:,} beats match "
        f"the golden model on {' and '.join(result['simulators'])}."
    )

"""Write a policy as a checked bundle of files for an FPGA project."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import options
from qloom.tabular.settings import LEARNING

_OWN = "name", "learn", "q_bits", "fraction_bits", "lossy", "run", "labels", "out", "force"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="INPUT", help="a run's folder, a Q-table's file, or a SOURCE to solve"
    )
    options.add_out(parser)
    parser.add_argument("--name", metavar="PREFIX", help="of every module (default: qloom)")
    for flag, text in [
        ("--q-bits", "width of a value (default: the narrowest that keeps the policy)"),
        ("--fraction-bits", "its fraction bits (default: by the table's range)"),
        ("--run", "which run of a sweep, from 0"),
    ]:
        parser.add_argument(flag, type=int, metavar="N", help=text)
    parser.add_argument("--lossy", action="store_true", help="accept a changed policy")
    parser.add_argument("--learn", action="store_true", help="the learning core, warm-started")
    parser.add_argument(
        "--gamma", type=float, metavar="X", help="to solve or learn with (default: the input's)"
    )
    for name, kind in ("rule", str), ("alpha", float), ("epsilon", float), ("seed", int):
        default = "the run's, or q" if name == "rule" else LEARNING[name]
        parser.add_argument(f"--{name}", type=kind, help=f"with --learn (default: {default})")
    options.add_reading(parser, "decimal", "axes", "labels")


def run(args: Namespace) -> dict[str, Any]:
    given = options.source(args) | options.given(args, *_OWN, *LEARNING)
    return qloom.export(given.pop("source"), **given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    from qloom.mdp.encoding import restored

    states, actions = (restored(result[key]) for key in ("states", "actions"))
    bits, fraction_bits = result["q_format"].values()
    return "\n".join(
        [
            f"{result['top']}: {result['kind']}, {result['states']['count']:,} states × "
            f"{result['actions']['count']} actions, "
            f"{bits} bits with {fraction_bits} fraction bits.",
            f"States: {states}. Actions: {actions}.",
            f"Values run from {result['q_min']:.6g} to {result['q_max']:.6g}, and "
            f"{result['saturated']:,} saturate.",
            f"The action is the floating-point one in {100 * result['agreement']:.6g}% of states, "
            f"and a worse one in {result['worse_states']:,}.",
            f"Report: {args.out / 'report.html'}",
        ]
    )

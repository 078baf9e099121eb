"""Write a policy as a checked bundle of files for an FPGA project."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import export_network, formatting, options
from qloom.tabular.settings import LEARNING

_TABLE = "learn", "q_bits", "fraction_bits", "run", "reward_range"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="INPUT",
        help="a run's folder, a Q-table's file, a SOURCE to solve, policy.onnx or model.zip",
    )
    options.add_out(parser)
    parser.add_argument("--name", metavar="PREFIX", help="of every module (default: qloom)")
    parser.add_argument("--lossy", action="store_true", help="accept a changed policy")
    parser.add_argument("--seed", type=int, help="of calibration, or of a learning core")
    options.add_reading(parser)

    export_network.configure(parser)

    group = parser.add_argument_group("tables")
    for flag, text in [
        ("--q-bits", "width of a value (default: the narrowest that keeps the policy)"),
        ("--fraction-bits", "its fraction bits (default: by the table's range)"),
        ("--run", "which run of a sweep, from 0"),
    ]:
        group.add_argument(flag, type=int, metavar="N", help=text)
    group.add_argument(
        "--learn", action="store_true", default=None, help="the learning core, warm-started"
    )
    group.add_argument(
        "--gamma", type=float, metavar="X", help="to solve or learn with (default: the input's)"
    )
    group.add_argument(
        "--reward-range",
        metavar="LOW:HIGH",
        help="with --learn: the lowest and highest reward, as in --reward-range=-8:0",
    )
    for name, parse in ("rule", str), ("alpha", float), ("epsilon", float):
        default = "the run's, or q" if name == "rule" else LEARNING[name]
        group.add_argument(f"--{name}", type=parse, help=f"with --learn (default: {default})")


def run(args: Namespace) -> dict[str, Any]:
    names = "name", "lossy", "out", "force", *_TABLE, *LEARNING
    given = options.source(args) | options.given(args, *names) | export_network.given(args)
    return qloom.export(given.pop("source"), **given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    lines = export_network.describe(result) if result["kind"] == "network" else _table(result)
    return "\n".join([*lines, f"Report: {args.out / 'report.html'}"])


def _table(result: dict[str, Any]) -> list[str]:
    from qloom.mdp.encoding import restored

    states, actions = (restored(result[key]) for key in ("states", "actions"))
    lines = [
        f"{result['top']}: {result['kind']}, {result['states']['count']:,} states × "
        f"{result['actions']['count']} actions, "
        f"{result['q_format']['bits']} bits in steps of {result['step']:.4g}.",
        f"States: {states}. Actions: {actions}.",
        *formatting.left_out(result),
        f"Values run from {result['q_min']:.6g} to {result['q_max']:.6g}, and "
        f"{result['saturated']:,} saturate.",
        f"The action is the floating-point one in {100 * result['agreement']:.6g}% of states, "
        f"and a worse one in {result['worse_states']:,}.",
    ]
    if (trained := result["training"]) and trained["near_optimal"] is False:
        lines.append(
            f"The run was NOT within 1%: policy value {formatting.against_optimum(trained)}."
        )
    if learning := result["learning"]:
        share = 100 * learning["epsilon"]
        lines.append(f"The core goes on learning, and draws {share:g}% of its actions at random.")
    return lines

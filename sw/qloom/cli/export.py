"""Write a policy as a checked bundle of files for an FPGA project."""

from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import options, wording
from qloom.tabular.settings import LEARNING

_TABLE = "learn", "q_bits", "fraction_bits", "run", "labels"
_NETWORK = {  # flag: (type, placeholder, help)
    "calibrate": (str, "FILE", "observations to choose the scales from, as .npy or .npz"),
    "env": (str, "ID", "an environment to compare returns in and, with no FILE, to calibrate in"),
    "episodes": (int, "N", "to compare returns over (default: 20)"),
    "normalize": (str, "FILE", "a VecNormalize's statistics as .npz, or none"),
    "output": (str, "NAME", "the ONNX output that is the action (default: action, or the first)"),
    "weight_bits": (int, "N", "8 to 18 (default: the narrowest that keeps the policy)"),
    "multipliers": (int, "N", "(default: 16 to 128, by the network's size)"),
    "block_rams": (int, "N", "of 18 kbit, that it may take (default: the reference part's)"),
    "engine": (str, "BUNDLE", "fit that bundle's engine, to load with no new synthesis"),
}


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
    options.add_reading(parser, "decimal", "axes", "labels")

    group = parser.add_argument_group("networks")
    for name, (kind, placeholder, text) in _NETWORK.items():
        group.add_argument("--" + name.replace("_", "-"), type=kind, metavar=placeholder, help=text)
    group.add_argument(
        "--argmax",
        action="store_true",
        default=None,
        help="the action is the largest output's index",
    )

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
    for name, parse in ("rule", str), ("alpha", float), ("epsilon", float):
        default = "the run's, or q" if name == "rule" else LEARNING[name]
        group.add_argument(f"--{name}", type=parse, help=f"with --learn (default: {default})")


def run(args: Namespace) -> dict[str, Any]:
    names = "name", "lossy", "out", "force", "argmax", *_TABLE, *_NETWORK, *LEARNING
    given = options.source(args) | options.given(args, *names)
    if given.get("normalize") == "none":
        given["normalize"] = False
    if ":" in given.get("env", "").removeprefix("gym:"):
        options.import_from_here()
    return qloom.export(given.pop("source"), **given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    lines = _network(result) if result["kind"] == "network" else _table(result)
    return "\n".join([*lines, f"Report: {args.out / 'report.html'}"])


def _network(result: dict[str, Any]) -> list[str]:
    lines = [
        f"{result['top']}: a {'-'.join(map(str, result['widths']))} network, with weights of "
        f"{result['weight_bits']} bits on {result['multipliers']} multipliers.",
        f"An observation takes {result['latency_clocks']:,} clocks.",
        f"On {result['held_out']:,} held-out observations, "
        + (
            f"the largest error is {100 * result['largest_error']:.3g}% of an action's range."
            if result["agreement"] is None
            else f"the action is the floating-point one in {100 * result['agreement']:.4g}%."
        ),
    ]
    if loop := result["closed_loop"]:
        lines.append(
            f"Over {loop['episodes']} episodes of {loop['env']}, the return is "
            f"{loop['float_return']:.6g} in floating point and {loop['rtl_return']:.6g} on the RTL."
        )
    return lines


def _table(result: dict[str, Any]) -> list[str]:
    from qloom.mdp.encoding import restored

    states, actions = (restored(result[key]) for key in ("states", "actions"))
    lines = [
        f"{result['top']}: {result['kind']}, {result['states']['count']:,} states × "
        f"{result['actions']['count']} actions, "
        f"{result['q_format']['bits']} bits in steps of {result['step']:.4g}.",
        f"States: {states}. Actions: {actions}.",
        f"Values run from {result['q_min']:.6g} to {result['q_max']:.6g}, and "
        f"{result['saturated']:,} saturate.",
        f"The action is the floating-point one in {100 * result['agreement']:.6g}% of states, "
        f"and a worse one in {result['worse_states']:,}.",
    ]
    if (trained := result["training"]) and trained["near_optimal"] is False:
        lines.append(f"The run was NOT within 1%: policy value {wording.against_optimum(trained)}.")
    if learning := result["learning"]:
        share = 100 * learning["epsilon"]
        lines.append(f"The core goes on learning, and draws {share:g}% of its actions at random.")
    return lines

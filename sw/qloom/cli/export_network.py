"""The options of `qloom export` for a network, and what it prints."""

from argparse import ArgumentParser, Namespace
from typing import Any

from qloom.cli import options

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
    group = parser.add_argument_group("networks")
    for name, (kind, placeholder, text) in _NETWORK.items():
        group.add_argument("--" + name.replace("_", "-"), type=kind, metavar=placeholder, help=text)
    group.add_argument(
        "--argmax",
        action="store_true",
        default=None,
        help="the action is the largest output's index",
    )


def given(args: Namespace) -> dict[str, Any]:
    found = options.given(args, "argmax", *_NETWORK)
    if found.get("normalize") == "none":
        found["normalize"] = False
    if ":" in found.get("env", "").removeprefix("gym:"):
        options.import_from_here()
    return found


def describe(result: dict[str, Any]) -> list[str]:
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

"""The options of `qloom export` for a network, and what it prints."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

from qloom.cli import options

_NETWORK = {  # flag: (type, placeholder, help)
    "calibrate": (str, "FILE", "observations to choose the scales from, as .npy or .npz"),
    "env": (str, "ID", "an environment to calibrate in and to compare returns in"),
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
    group.add_argument(
        "--input-range",
        type=_input_range,
        action="append",
        metavar="INDEX=LOW:HIGH",
        help="the range to cover for one input, counted from 0; may be repeated",
    )
    group.add_argument(
        "--rescale",
        action=BooleanOptionalAction,
        help="whether to stretch actions from -1..1 over the environment's bounds",
    )
    group.add_argument(
        "--ignore-masks",
        action="store_true",
        default=None,
        help="accept actions that the environment's mask forbids",
    )


def _input_range(text: str) -> tuple[int, tuple[float, float]]:
    try:
        index, ends = text.split("=")
        low, high = map(float, ends.split(":"))
        return int(index), (low, high)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no range; write it as 2=-1:1") from None


def given(args: Namespace) -> dict[str, Any]:
    found = options.given(args, "argmax", "rescale", "ignore_masks", *_NETWORK)
    if args.input_range:
        found["input_range"] = dict(args.input_range)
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
    ]
    held_out = f"On {result['held_out']:,} held-out observations"
    if result["agreement"] is None:
        lines.append(
            f"{held_out}, with and without pushes, the largest error is "
            f"{100 * result['largest_error']:.3g}% of an action's range."
        )
    else:
        lines.append(
            f"{held_out}, the action is the floating-point one in {100 * result['agreement']:.4g}%"
            f", and in {100 * result['pushed_agreement']:.4g}% once they are pushed."
        )
    if constant := [result["inputs"][index] for index in result["constant_inputs"]]:
        lines.append(
            f"{len(constant)} of the inputs never varied. The first is {constant[0]['name']}, "
            f"which is covered from {constant[0]['low']:.4g} to {constant[0]['high']:.4g}; "
            "--input-range sets another range."
        )
    if loop := result["closed_loop"]:
        lines.append(
            f"Over {loop['episodes']} episodes of {loop['env']}, the return is "
            f"{loop['float_return']:.6g} in floating point and {loop['rtl_return']:.6g} on the RTL."
        )
    return lines

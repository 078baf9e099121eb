"""Route the core on the reference ECP5, and give its Fmax and area."""

from argparse import ArgumentParser, Namespace
from typing import Any

from qloom.hw.parameters import Parameters

_SIZES = {
    "states": "states that the core holds",
    "actions": "actions that it holds",
    "slots": "learners that it holds",
    "q_bits": "width of a Q value",
    "columns": "room for outcomes",
}


def configure(parser: ArgumentParser) -> None:
    for name, text in _SIZES.items():
        default = getattr(Parameters, name)
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=int,
            default=default,
            metavar="N",
            help=f"{text} (default: {default})",
        )
    parser.add_argument(
        "--seeds",
        type=int,
        default=3,
        metavar="N",
        help="placer seeds, of which the median counts (default: 3)",
    )


def run(args: Namespace) -> dict[str, Any]:
    from qloom.hw.synthesis import synthesise

    return synthesise(Parameters(**{name: getattr(args, name) for name in _SIZES}), args.seeds)


def describe(result: dict[str, Any], args: Namespace) -> str:
    return (
        "{states} states × {actions} actions, {slots} learners, {q_bits}-bit Q, on the {part}\n"
        "Fmax {fmax_mhz} MHz, the median of {fmax_mhz_by_seed}\n"
        "{luts:,} LUTs, {flip_flops:,} flip-flops, {block_rams} block RAMs, {dsps} DSPs"
    ).format(**result)

"""The options that several commands share."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from qloom.hw.parameters import Parameters
from qloom.tabular.settings import Schedule, Settings, spelled

_SIZES = {
    "states": "states that the core holds",
    "actions": "actions that it holds",
    "slots": "learners in a lane",
    "lanes": "lanes",
    "q_bits": "width of a Q value",
    "columns": "room for outcomes",
}


def add_source(parser: argparse.ArgumentParser) -> None:
    """The problem."""
    parser.add_argument("source", metavar="SOURCE", help="jamming, gym:ID or gym:module:ID")
    parser.add_argument(
        "--env-kwargs", type=json_object, metavar="JSON", help="arguments of the environment"
    )
    parser.add_argument(
        "--start", type=int, metavar="STATE", help="start here, not as the problem does"
    )


def source(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `add_source`'s options."""
    if args.source.count(":") > 1:
        sys.path.append(str(Path.cwd()))  # the module may be a file in the working folder
    return {"source": args.source, "env_kwargs": args.env_kwargs, "start": args.start}


def add_out(parser: argparse.ArgumentParser) -> None:
    """The output folder."""
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    parser.add_argument("--force", action="store_true", help="replace an earlier result in DIR")


def add_size(parser: argparse.ArgumentParser, defaults: Parameters) -> None:
    """An option for each parameter of the core."""
    kinds = parser.add_mutually_exclusive_group()
    for name, text in _SIZES.items():
        default = getattr(defaults, name)
        flag, text = "--" + name.replace("_", "-"), f"{text} (default: {default})"
        group = kinds if name == "slots" else parser
        group.add_argument(flag, type=int, default=default, metavar="N", help=text)
    kinds.add_argument(
        "--actors", type=int, metavar="N", help="so many actors, in place of learners"
    )


def size(args: argparse.Namespace) -> Parameters:
    """The core that `add_size`'s options describe."""
    sizes = {name: getattr(args, name) for name in _SIZES}
    return Parameters(
        **sizes | ({} if args.actors is None else {"slots": args.actors, "shared": True})
    )


def add_training(parser: argparse.ArgumentParser, several: bool) -> None:
    """The output folder, the board, and an option for each field of Settings."""
    add_out(parser)
    parser.add_argument("--port", metavar="DEVICE", help="train on the board at this serial port")
    parser.add_argument(
        "--preset", metavar="NAME", help="'paper': the published settings of jamming"
    )
    for setting in fields(Settings):
        kind, text = setting.metadata["kind"], setting.metadata["help"]
        details: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if kind != "flag":
            metavar = "|".join(setting.metadata["allowed"]) if kind == "choice" else _METAVARS[kind]
            details = {"type": _PARSERS[kind], "metavar": metavar}
            if several and setting.name != "seed":
                details |= {"type": _commas(_PARSERS[kind]), "nargs": "+", "action": "extend"}
        if setting.default is not None:
            text += f" (default: {spelled(setting.default)})"
        parser.add_argument("--" + setting.name.replace("_", "-"), help=text, **details)


def training(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for those of `add_training`'s options that were given."""
    names = [setting.name for setting in fields(Settings)] + ["out", "force", "port", "preset"]
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    return {
        name: [item for group in value for item in group] if isinstance(value, list) else value
        for name, value in given.items()
    }


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError(
            f"""{text!r} is no JSON object, such as '{{"is_slippery": false}}'"""
        )
    return value


def number(text: str) -> float:
    """An integer stays exact, and 4e6 is allowed for one."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def schedule(text: str) -> Schedule:
    first, colon, last = text.partition(":")
    return (float(first), float(last)) if colon else float(first)


def _commas(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def values(text: str) -> list[Any]:
        return [parse(item) for item in text.split(",")]

    return values


_PARSERS: dict[str, Callable[[str], Any]] = {
    "choice": str,
    "integer": number,
    "number": number,
    "schedule": schedule,
}
_METAVARS = {"integer": "N", "number": "X", "schedule": "X[:Y]"}

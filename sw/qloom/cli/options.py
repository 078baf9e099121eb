"""The options that several commands share."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from qloom.hw.parameters import Parameters
from qloom.mdp.files.options import Reading
from qloom.support.formatting import spelled
from qloom.support.options import Options
from qloom.tabular.settings import Schedule, Settings

_SIZES = {
    "states": "states that the core holds",
    "actions": "actions that it holds",
    "slots": "learners in a lane",
    "lanes": "lanes",
    "q_bits": "width of a Q value",
    "columns": "room for outcomes",
}


def add_source(parser: argparse.ArgumentParser, stepping: bool = True) -> None:
    """The problem."""
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="jamming, gym:ID, gym:module:ID, or a .csv, .xlsx, .json, .npz or .mat file",
    )
    parser.add_argument("--start", metavar="STATE", help="start here, not as the problem does")
    add_reading(parser, "labels", "rows")
    if stepping:
        parser.add_argument(
            "--bins",
            type=_commas(bins),
            nargs="+",
            action="extend",
            metavar="N[:LOW:HIGH]",
            help="for a Box: the bins of every part, or of each",
        )
        parser.add_argument(
            "--stepped", action="store_true", help="step an environment even if it has a table"
        )


def add_reading(parser: argparse.ArgumentParser, *without: str) -> None:
    """How to make an environment, and what settles an ambiguous file."""
    parser.add_argument(
        "--env-kwargs", type=json_object, metavar="JSON", help="arguments of the environment"
    )
    for option in fields(Reading):
        if option.name not in without:
            kind, choices, text = (option.metadata[key] for key in ("kind", "allowed", "help"))
            flag = "--" + option.name.replace("_", "-")
            parser.add_argument(flag, choices=choices, metavar=None if choices else kind, help=text)


def source(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for those of `add_source`'s options that were given."""
    if args.source.startswith("gym:") and args.source.count(":") > 1:
        import_from_here()
    reading = (option.name for option in fields(Reading))
    return given(args, "source", "start", "env_kwargs", "bins", "stepped", *reading)


def import_from_here() -> None:
    """Let the module in `module:ID` be a file in the working folder."""
    sys.path.append(str(Path.cwd()))


def add_json(parser: argparse.ArgumentParser) -> None:
    """With no default, which would undo the option of a command above this one."""
    text = "print one JSON object"
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=text)


def add_out(parser: argparse.ArgumentParser, required: bool = True, default: Any = None) -> None:
    """The output folder."""
    text = "the folder to write" + f" (default: {default})" * bool(default)
    parser.add_argument(
        "--out", required=required, default=default, type=Path, metavar="DIR", help=text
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
    parser.add_argument(
        "--block-registers",
        action="store_true",
        help="use the registers inside DSP blocks and block RAMs, which Yosys alone does not",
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
    add_fields(parser, Settings, several)


def add_fields(
    parser: argparse.ArgumentParser, settings: type[Options], several: bool = False
) -> None:
    """An option for each field. With `several`, each takes a list of values to sweep."""
    for setting in fields(settings):
        kind, text = setting.metadata["kind"], setting.metadata["help"]
        details: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if kind != "flag":
            metavar = _METAVARS.get(kind) or "|".join(setting.metadata["allowed"])
            details = {"type": _PARSERS[kind], "metavar": metavar}
            if kind == "choices" or (several and setting.name != "seed"):
                details |= {"type": _commas(_PARSERS[kind]), "nargs": "+", "action": "extend"}
        if kind == "choices":
            text += f" (of {', '.join(setting.metadata['allowed'])})"
        elif setting.default is not None:
            text += f" (default: {spelled(setting.default)})"
        parser.add_argument("--" + setting.name.replace("_", "-"), help=text, **details)


def training(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for those of `add_training`'s options that were given."""
    names = [setting.name for setting in fields(Settings)]
    return given(args, *names, "out", "force", "port", "preset")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given."""
    found = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    return {
        name: [item for group in value for item in group] if isinstance(value, list) else value
        for name, value in found.items()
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


def bins(text: str) -> Any:
    return tuple(map(float, text.split(":"))) if ":" in text else int(text)


def _commas(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def values(text: str) -> list[Any]:
        return [parse(item) for item in text.split(",")]

    return values


_PARSERS: dict[str, Callable[[str], Any]] = {
    "choice": str,
    "choices": str,
    "address": str,
    "integer": number,
    "number": number,
    "schedule": schedule,
}
_METAVARS = {
    "address": "ADDRESS",
    "choices": "NAME",
    "integer": "N",
    "number": "X",
    "schedule": "X[:Y]",
}

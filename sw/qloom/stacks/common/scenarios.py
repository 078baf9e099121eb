"""A scenario as a TOML file."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

from qloom.support import toml
from qloom.support.errors import QloomError
from qloom.support.options import Options, choices, records

S = TypeVar("S", bound=Options)


def chosen(usual: S, given: Any, changes: Mapping[str, Any]) -> S:
    """`given` is a scenario, its file or its keys, or None for the usual one."""
    kind = type(usual)
    if given is None or isinstance(given, kind):
        return kind.of(asdict(given or usual) | dict(changes))
    if isinstance(given, Mapping):
        return kind.of({**given, **changes})
    if not isinstance(given, str | os.PathLike):
        raise QloomError(f"scenario is {given!r:.60}; give a TOML file, a dict or a Scenario")
    keys = toml.read(Path(given), "scenario")
    try:
        return kind.of(keys | dict(changes))
    except QloomError as error:
        raise QloomError(f"{given}{' as changed' * bool(changes)}: {error}") from error


def text(scenario: Options) -> str:
    """TOML that reads back as the scenario, with each key explained."""
    keys, tables = [], []
    for setting in fields(scenario):
        value, about = getattr(scenario, setting.name), setting.metadata
        comment = f"# {about['help']}"
        if names := choices(setting):
            comment += f" ({', '.join(names)})"
        if not (kind := records(setting)):
            keys += [comment, f"{setting.name} = {json.dumps(value)}"]
            continue
        parts = [f"#   {part.name}: {part.metadata['help']}" for part in fields(kind)]
        if value:
            tables += ["", comment, *parts]
        elif setting.default:  # TOML has no other way to say that there are none
            keys += [comment, *parts, f"{setting.name} = []"]
        else:
            tables += ["", f"{comment}, each under [[{setting.name}]]", *parts]
        for record in value:
            lines = (f"{key} = {json.dumps(part)}" for key, part in asdict(record).items())
            tables += [f"[[{setting.name}]]", *lines]
    return "\n".join([*keys, *tables, ""])

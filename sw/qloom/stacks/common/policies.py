"""A trained policy: its arrays in policy.npz, and its scenario in the report.json beside them."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from qloom.stacks.common.stack import Stack
from qloom.support.errors import QloomError
from qloom.support.options import Options
from qloom.support.reports import FORMAT_VERSION
from qloom.support.stored import read_json
from qloom_model.arrays import Array

FILE, SHIPPED = "policy.npz", "qloom's own policy"


@dataclass(frozen=True)
class Policy:
    name: str
    arrays: Mapping[str, Array]
    scenario: Options  # that it was trained in
    curves: Mapping[str, Any]  # of its training
    used_in: Options

    def __getitem__(self, key: str) -> Array:
        self._check(key, key in self.arrays)
        return self.arrays[key]

    def network(self, name: str) -> dict[str, Array]:
        """The arrays under `name/`."""
        parts = (key.partition("/") for key in self.arrays)
        found = {part: self.arrays[f"{name}/{part}"] for first, _, part in parts if first == name}
        self._check(name, bool(found))
        return found

    def notes(self) -> list[str]:
        """On a scenario other than the one that it was trained in."""
        was, now = vars(self.scenario), vars(self.used_in)
        keys = ", ".join(key for key in was if was[key] != now[key])
        return [
            f"The policy was trained with other values of {keys}. Training on these may help."
        ] * bool(keys)

    def _check(self, name: str, held: bool) -> None:
        if not held:
            raise QloomError(f"{self.name} has no {name}; train that method, or leave it out")
        for setting in fields(self.scenario):
            key, tied = setting.name, setting.metadata.get("tied")
            was, now = (getattr(one, key) for one in (self.scenario, self.used_in))
            if isinstance(was, tuple):
                key, was, now = f"the number of {key}", len(was), len(now)
            if tied is not None and name.startswith(tied) and was != now:
                raise QloomError(
                    f"{name} was trained with {key} = {was}, and this scenario has {now}; train on "
                    "this one, or choose other methods"
                )


def save(folder: Path, arrays: Mapping[str, Any]) -> str:
    """Gives the file's checksum, for the report."""
    np.savez_compressed(folder / FILE, allow_pickle=False, **arrays)
    return hashlib.sha256((folder / FILE).read_bytes()).hexdigest()


def load(stack: Stack, run: str | Path | None) -> Policy:
    """From a folder that `train` wrote, or the one that comes with qloom."""
    folder = Path(str(resources.files(stack.package) / "policy") if run is None else run)
    wanted = f"a folder that `qloom {stack.name} train` wrote"
    report = read_json(folder / "report.json", FORMAT_VERSION, wanted)
    if (report.get("stack"), report.get("kind")) != (stack.name, "training"):
        kind = " ".join(str(report[key]) for key in ("stack", "kind") if key in report)
        raise QloomError(f"{folder} holds a result of the kind {kind!r:.60}; give {wanted}")
    held = (folder / FILE).read_bytes() if (folder / FILE).is_file() else b""
    if hashlib.sha256(held).hexdigest() != report.get("checksum"):
        raise QloomError(f"{folder / FILE} is missing or changed; train it again")
    try:
        scenario = stack.scenario.of(report["scenario"])
    except (KeyError, TypeError, QloomError) as error:
        raise QloomError(f"{folder}: its report is damaged ({error}); train it again") from error
    name = SHIPPED if run is None else str(run)
    return Policy(
        name, dict(np.load(io.BytesIO(held))), scenario, report.get("curves", {}), scenario
    )

"""A trained policy: its arrays in policy.npz, and its scenario in the report.json beside them."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from qloom import output
from qloom.errors import QloomError
from qloom.fields import Checked
from qloom.study.stack import Stack
from qloom_model.state import Array

FORMAT_VERSION = 1
FILE = "policy.npz"


@dataclass(frozen=True)
class Policy:
    name: str
    arrays: Mapping[str, Array]
    scenario: Checked  # that it was trained in
    curves: Mapping[str, Any]  # of its training

    def __getitem__(self, key: str) -> Array:
        if key not in self.arrays:
            raise QloomError(f"{self.name} has no {key}; train that method, or leave it out")
        return self.arrays[key]


def save(folder: Path, arrays: Mapping[str, Any]) -> str:
    """Gives the file's checksum, for the report."""
    np.savez_compressed(folder / FILE, allow_pickle=False, **arrays)
    return hashlib.sha256((folder / FILE).read_bytes()).hexdigest()


def load(stack: Stack, run: str | Path | None) -> Policy:
    """From a folder that `train` wrote, or the one that comes with qloom."""
    folder = Path(str(resources.files(stack.package) / "policy") if run is None else run)
    wanted = f"a folder that `qloom {stack.name} train` wrote"
    report = output.read_json(folder / "report.json", FORMAT_VERSION, wanted)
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
    name = "the policy that comes with qloom" if run is None else str(run)
    return Policy(name, dict(np.load(io.BytesIO(held))), scenario, report.get("curves", {}))

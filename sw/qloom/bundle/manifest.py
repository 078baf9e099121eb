"""manifest.json: what a bundle holds, and a checksum of each of its files."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from qloom import output
from qloom.errors import QloomError
from qloom.mdp.encoding import Encoding, Labels, restored
from qloom.tabular.formats import QFormat

FORMAT_VERSION = 1
_NAME = r"[A-Za-z][A-Za-z0-9_]{0,39}"


@dataclass(frozen=True)
class Manifest:
    """All that the golden model needs, beside q.npy."""

    name: str  # the prefix of every module and file
    source: str
    states: Encoding
    actions: Labels
    q_format: QFormat
    learning: Mapping[str, Any] | None  # the rule, α, γ, ε and the seed; None if frozen
    files: Mapping[str, str] = field(default_factory=dict)  # path: SHA-256

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(_NAME, self.name)):
            raise QloomError(
                f"the name {self.name!r:.60} cannot prefix a module; give up to 40 ASCII letters, "
                "digits and underscores, a letter first"
            )

    @property
    def top(self) -> str:
        return f"{self.name}_top"

    @property
    def sources(self) -> list[str]:
        """The Verilog that the top needs."""
        return [path for path in self.files if re.fullmatch(r"rtl/\w+\.v", path)]

    def stored(self) -> dict[str, Any]:
        """For JSON, but for the files."""
        return {
            "format_version": FORMAT_VERSION,
            "kind": "frozen" if self.learning is None else "learning",
            "qloom_version": version("qloom"),
            "name": self.name,
            "top": self.top,
            "source": self.source,
            "states": self.states.stored(),
            "actions": self.actions.stored(),
            "q_format": asdict(self.q_format),
            "learning": self.learning,
        }

    def write(self, folder: Path) -> None:
        """With the checksum of every file that is now in the folder."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): _checksum(path) for path in paths}
        text = json.dumps(self.stored() | {"files": files}, indent=1)
        (folder / output.MANIFEST).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Refuses a newer format, and a manifest that is not whole."""
        stored = output.read_json(folder / output.MANIFEST, FORMAT_VERSION, "a bundle's folder")
        try:
            actions, files = restored(stored["actions"]), dict(stored["files"])
            inside = all(re.fullmatch(r"(\w+/)?\w[\w.]*", path) for path in files)
            if not (
                inside
                and isinstance(actions, Labels)
                and files.keys() >= {"q.npy", "report.json", "bench/inputs.hex"}
            ):
                raise ValueError("files")
            found = cls(
                stored["name"],
                stored["source"],
                restored(stored["states"]),
                actions,
                QFormat(**stored["q_format"]),
                stored["learning"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise QloomError(
                f"{folder / output.MANIFEST} is damaged ({error!r:.60}); export the bundle again"
            ) from error
        return replace(found, files=files)

    def damaged(self, folder: Path) -> list[str]:
        """The files that are missing or changed. The report repeats the manifest, to check it."""
        found = [
            path
            for path, checksum in self.files.items()
            if not (folder / path).is_file() or _checksum(folder / path) != checksum
        ]
        if "report.json" not in found:
            report, own = (
                json.loads((folder / name).read_bytes())
                for name in ("report.json", output.MANIFEST)
            )
            found += [output.MANIFEST] * any(
                own.get(key) != report.get(key) for key in own.keys() - {"files"}
            )
        return found


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

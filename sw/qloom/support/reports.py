"""What every report is: a typed dict that begins with one envelope, and its two files."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from qloom.support.stored import plain

FORMAT_VERSION = 2  # of runs, sweeps, bundles and the stacks' results


class Report(dict[str, Any]):
    """A result as JSON holds it. Each key is also an attribute, which a subclass annotates."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        super().__init__(plain(content))

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"this {type(self).__name__} has no {key!r}")
        return self[key]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self]


class StoredReport(Report):
    """One that is kept in a folder."""

    format_version: int
    kind: str
    qloom_version: str

    def write(self, folder: Path, page: str, stem: str = "report") -> None:
        """As JSON, and as the page that is given."""
        (folder / f"{stem}.html").write_text(page, encoding="utf-8")
        (folder / f"{stem}.json").write_text(json.dumps(self) + "\n", encoding="utf-8")


def envelope(kind: str) -> dict[str, Any]:
    """The keys that every stored report begins with."""
    return {"format_version": FORMAT_VERSION, "kind": kind, "qloom_version": version("qloom")}

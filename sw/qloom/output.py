"""Output folders, which appear whole or not at all and are never overwritten unasked."""

import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from qloom.errors import QloomError

MANIFEST = "manifest.json"


def check(out: Path, force: bool) -> None:
    """Refuse now what could not be written after the work."""
    try:
        if out.is_dir():
            ours, held = _our_files(out), any(out.iterdir())
            files = (path for path in out.rglob("*") if not path.is_dir() or path.is_symlink())
            if any(path.relative_to(out).as_posix() not in ours for path in files):
                raise QloomError(
                    f"{out} holds files that qloom did not write; choose another folder"
                )
            if held and not force:
                raise QloomError(f"{out} already exists; choose another folder, or pass --force")
            if out.samefile(Path.cwd()):
                raise QloomError(f"{out} is the working folder; name a folder inside it")
        elif os.path.lexists(out):
            raise QloomError(f"{out} is a file; choose a folder")
        tempfile.TemporaryFile(
            dir=next(path for path in out.resolve().parents if path.exists())
        ).close()
    except OSError as error:
        raise QloomError(f"cannot write {out} ({error.strerror}); choose another folder") from error


@contextmanager
def folder(out: Path, force: bool) -> Iterator[Path]:
    """A scratch folder that becomes `out` if the block ends well."""
    check(out, force)
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".qloom-", dir=target.parent) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            yield new
            if force and target.exists():
                target.rename(Path(scratch, "old"))
            new.rename(target)
    except OSError as error:
        raise QloomError(f"cannot write {out} ({error.strerror}); choose another folder") from error


def read_json(path: Path, newest: int, wanted: str) -> dict[str, Any]:
    """A file that qloom stored, unless its format is later than `newest`."""
    if not path.is_file():
        raise QloomError(f"{path.parent} has no {path.name}; give {wanted}")
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        later = stored["format_version"] > newest
    except (ValueError, KeyError, TypeError) as error:
        raise QloomError(
            f"{path} is cut short or not qloom's ({error!s:.60}); give {wanted}"
        ) from error
    if later:
        raise QloomError(
            f"{path} has the format version {stored['format_version']}, and this qloom reads up "
            f"to {newest}; install a newer one"
        )
    return stored


def plain(value: Any) -> Any:
    """The value as strict JSON holds it: lists for arrays and tuples, and None for NaN or ∞."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else repr(value)


def _our_files(out: Path) -> set[str]:
    """Those that a manifest or a report of ours lists. A table's run lists none."""
    for name in MANIFEST, "report.json":
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads((out / name).read_bytes())
            if "qloom_version" in stored:
                return {name, *stored.get("files", ["q.npy", "report.html"])}
    return {"qloom.bit"}

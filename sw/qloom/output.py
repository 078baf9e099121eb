"""Output folders, which appear whole or not at all and are never overwritten unasked."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
                raise QloomError(
                    f"{out} already exists; choose another folder, or give --force (force=True)"
                )
            if out.samefile(Path.cwd()):
                raise QloomError(f"{out} is the working folder; name a folder inside it")
        elif os.path.lexists(out):
            raise QloomError(f"{out} is a file; choose a folder")
        tempfile.TemporaryFile(
            dir=next(path for path in out.resolve().parents if path.exists())
        ).close()
    except OSError as error:
        raise QloomError(f"cannot write {out} ({error.strerror}); choose another folder") from error


def check_apart(out: Path, source: str | Path | None) -> None:
    """Refuse an output that would replace its own input."""
    if source is not None and Path(source).resolve().is_relative_to(out.resolve()):
        raise QloomError(f"{out} holds the input, {source}; choose another folder")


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


def _our_files(out: Path) -> set[str]:
    """Those that a manifest or a report of ours lists. A table's run lists none."""
    for name in MANIFEST, "report.json":
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads((out / name).read_bytes())
            if "qloom_version" in stored:
                return {name, *stored.get("files", ["q.npy", "report.html"])}
    return {"qloom.bit"}

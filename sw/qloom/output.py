"""Output folders, which appear whole or not at all and are never overwritten unasked."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qloom.errors import QloomError

_OUR_FILES = {"q.npy", "report.json", "report.html", "qloom.bit"}


def check(out: Path, force: bool) -> None:
    """Refuse now what could not be written after the work."""
    try:
        if out.is_dir():
            held = {path.name for path in out.iterdir()}
            if held - _OUR_FILES:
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

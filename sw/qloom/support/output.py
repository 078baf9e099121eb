"""Output folders. They appear whole or not at all, and no file is deleted or replaced unless its
checksum shows that qloom wrote it exactly as it is.
"""

import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qloom.support import checksums
from qloom.support.errors import QloomError, writing

MANIFEST = "manifest.json"
_CHECKED: set[Path] = set()  # folders that `check` has passed, and whose work is under way


def check(out: Path, force: bool) -> None:
    """Refuse now what could not be written after the work."""
    with writing(out):
        if obstacle := _obstacle(out, force):
            raise QloomError(obstacle)
        nearest = next(path for path in out.resolve().parents if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    _CHECKED.add(out.resolve())


def check_apart(out: Path, *inputs: object) -> None:
    """Refuse an output that would replace one of its inputs. Only those that are paths count."""
    for given in inputs:
        named = isinstance(given, str | os.PathLike) and os.path.exists(given)  # noqa: PTH110
        if named and Path(str(given)).resolve().is_relative_to(out.resolve()):
            raise QloomError(f"{out} holds the input, {given}; choose another folder")


@contextmanager
def folder(out: Path, force: bool) -> Iterator[Path]:
    """A scratch folder that becomes `out` if the block ends well.

    If `out` has been taken since `check` passed it, the result is kept beside it, and the error
    says where.
    """
    target = out.resolve()
    if target not in _CHECKED:
        check(out, force)
    _CHECKED.discard(target)
    with writing(out):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".qloom-", dir=target.parent) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            yield new
            checksums.write(new, checksums.files(new))
            try:
                if not (obstacle := _obstacle(out, force)):
                    _replace(target, new)
            except OSError as error:
                obstacle = f"cannot replace {out} ({error.strerror})"
            finally:
                kept = _move_aside(new, target, "new") if new.exists() else None
            if kept:
                cause = str(obstacle).rpartition(";")[0] or obstacle
                raise QloomError(f"{cause}; the new result is in {kept} instead")


@contextmanager
def files(home: Path, names: Iterable[str]) -> Iterator[None]:
    """For a block that writes these files into a folder that users may also keep files in.

    Earlier ones are deleted first, or renamed if they have changed. Other files stay.
    """
    names = list(names)
    with writing(home):
        home.mkdir(parents=True, exist_ok=True)
        recorded = checksums.read(home)
        for name in names:
            if checksums.match(path := home / name, recorded.get(name)):
                path.unlink()
            elif os.path.lexists(path):
                _tell(path, _move_aside(path, path, "old"))
        try:
            yield
        finally:
            checksums.write(home, names)


def remove(home: Path, names: Iterable[str] | None = None) -> None:
    """Delete these files, by default those that are as qloom wrote them, and then empty folders."""
    recorded = checksums.read(home)
    if names is None:
        names = (
            one for one in checksums.files(home) if checksums.match(home / one, recorded.get(one))
        )
    for name in [*names, *[checksums.FILE] * bool(recorded)]:
        (home / name).unlink(missing_ok=True)
    for path, _, _ in os.walk(home, topdown=False):
        with suppress(OSError):  # it holds something of the user's
            Path(path).rmdir()


def _obstacle(out: Path, force: bool) -> str | None:
    """Why a result cannot be put there, and what to do."""
    if not out.is_dir():
        return f"{out} is a file; choose a folder" if os.path.lexists(out) else None
    ours = checksums.read(out) or _listed(out)
    for name in checksums.files(out):
        if name not in ours:
            return (
                f"{out} holds files that qloom did not write, such as {name}; move them away, or "
                "choose another folder"
            )
        if ours[name] and not checksums.match(out / name, ours[name]):
            return (
                f"{out / name} has been changed since qloom wrote it; move it away, or choose "
                "another folder"
            )
    if any(out.iterdir()) and not force:
        return f"{out} already exists; choose another folder, or give --force (force=True)"
    if out.samefile(Path.cwd()):
        return f"{out} is the working folder; name a folder inside it"
    if out.resolve().is_mount():
        return f"{out} is a mount point; name a folder inside it"
    return None


def _listed(out: Path) -> dict[str, str]:
    """The files of a result with no record, as in format 1. Only a bundle's have checksums."""
    for name in MANIFEST, "report.json":
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads((out / name).read_bytes())
            if "qloom_version" in stored:
                listed = stored.get("files", ["q.npy", "report.html"])
                known = listed if isinstance(listed, dict) else dict.fromkeys(listed, "")
                return known | {name: ""}
    return {"qloom.bit": ""}


def _replace(target: Path, new: Path) -> None:
    """The old folder is moved before it is emptied, so a file saved at the last moment survives."""
    old = _move_aside(target, target, "old") if target.exists() else None
    try:
        new.rename(target)
    except BaseException:
        if old and not target.exists():
            old.rename(target)
        raise
    if old:
        with suppress(OSError):  # the result is in place, and what cannot be deleted stays
            remove(old)
        if old.exists():
            _tell(target, old)


def _move_aside(path: Path, beside: Path, suffix: str) -> Path:
    """Rename it to the first free name of `beside.suffix`, `beside.suffix2` and so on."""
    names = (Path(f"{beside}.{suffix}{n if n > 1 else ''}") for n in itertools.count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


def _tell(path: Path, kept: Path) -> None:
    print(f"The earlier {path.name} may hold your changes, so it is now {kept}.", file=sys.stderr)

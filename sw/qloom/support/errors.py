"""The one error that users are meant to see."""

import errno
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class QloomError(ValueError):
    """Bad input, or a missing tool. The message is one line that names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))


@contextmanager
def users_code(failure: str, fix: str) -> Iterator[None]:
    """Turn whatever a user's code or file raises into one line, with no warning beside it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except QloomError:
        raise
    except Exception as error:
        own = [
            f" at {frame.f_code.co_filename}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not frame.f_globals.get("__name__", "").startswith("qloom")
            and not frame.f_code.co_filename.startswith((sys.prefix, sys.base_prefix, "<"))
        ]
        cause = f"{type(error).__name__}{''.join(own[-1:])}: {str(error)[:200]}"
        raise QloomError(f"{failure} ({cause}); {fix}") from error


@contextmanager
def writing(place: object, fix: str = "choose another folder") -> Iterator[None]:
    """Turn a failed write into one line that names the place, which a full disk's error lacks."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        # NumPy reports a short write with no error number.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, None):
            fix = f"free some space, or {fix}"
        raise QloomError(f"cannot write {place} ({error.strerror or error}); {fix}") from error


def stepping(name: str) -> AbstractContextManager[None]:
    """The same around a user's environment."""
    return users_code(f"cannot step {name}", "correct its reset and step")

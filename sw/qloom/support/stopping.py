"""How a command ends when it fails or is stopped."""

import errno
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from qloom.support.errors import QloomError


def exit_status(command: Callable[[], int]) -> int:
    """The command's own status, or 2 and one line for bad input, or 128 plus a signal's number.

    SIGTERM and SIGHUP act as Ctrl-C does: child processes stop, and unfinished files are removed.
    """
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if not received:  # a second signal must not interrupt the cleaning up
            received.append(number)
            _stop_children()
            raise KeyboardInterrupt

    handled = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) == signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ]
    try:
        for number in handled:
            signal.signal(number, stop)
        return command()
    except KeyboardInterrupt:
        return 128 + (received[0] if received else signal.SIGINT)
    except (QloomError, OSError) as error:
        print(f"qloom: {_described(error)}", file=sys.stderr)
        return 2
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _stop_children() -> None:
    """A terminal sends Ctrl-C to them too, but `kill` reaches this process alone."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()


def _described(error: Exception) -> str:
    """A failed write does not say which file it was for, so name the fuller of our own folders."""
    if not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return str(error)
    from qloom_model.jit import cache_root

    folders = str(cache_root()), tempfile.gettempdir()
    path = error.filename or min(folders, key=lambda one: shutil.disk_usage(one).free)
    return f"cannot write {path} ({error.strerror}); free some space there"

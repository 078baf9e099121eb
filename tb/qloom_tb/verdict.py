"""How each of the bench's commands ends."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from qloom.support.stopping import exit_status

P = ParamSpec("P")


def command(work: Callable[P, bool | None]) -> Callable[P, int]:
    """From whether it passed, if it judged anything, to a status: 0, or 1, or 2 on bad input."""

    @wraps(work)
    def main(*arguments: P.args, **named: P.kwargs) -> int:
        def judged() -> int:
            if (passed := work(*arguments, **named)) is not None:
                print(f"\nVerdict: {'PASS' if passed else 'FAIL'}")
            return int(passed is not None and not passed)

        return exit_status(judged)

    return main

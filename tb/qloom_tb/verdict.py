"""How each of the bench's commands ends."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from qloom.errors import QloomError

P = ParamSpec("P")


def command(work: Callable[P, bool | None]) -> Callable[P, int]:
    """From whether it passed, if it judged anything, to a status: 0, or 1, or 2 on bad input."""

    @wraps(work)
    def main(*arguments: P.args, **named: P.kwargs) -> int:
        try:
            passed = work(*arguments, **named)
        except QloomError as error:
            print(f"qloom: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 130
        if passed is not None:
            print(f"\nVerdict: {'PASS' if passed else 'FAIL'}")
        return int(passed is not None and not passed)

    return main

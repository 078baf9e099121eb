"""A user's TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from qloom.support.errors import QloomError

MAX_BYTES = 1 << 20


def read(path: Path, what: str) -> dict[str, Any]:
    """Its keys. `what` names the kind of file, as in "scenario"."""
    if not path.is_file():
        raise QloomError(f"there is no file {path}; give a {what} as TOML")
    if path.stat().st_size > MAX_BYTES:
        raise QloomError(f"{path} is over {MAX_BYTES:,} bytes; give a smaller {what}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise QloomError(f"{path} is not UTF-8, as TOML must be; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise QloomError(f"{path} is not TOML ({error}); correct it") from error

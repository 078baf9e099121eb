"""What settles a file that can be read in more than one way."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from qloom.errors import QloomError

MAX_BYTES = 1 << 30  # of a file, and of an array once it is unpacked


def _choice(text: str, *allowed: str) -> Any:
    return field(default=None, metadata={"help": text, "allowed": allowed})


@dataclass(frozen=True)
class Reading:
    """None leaves it to the file, which is refused if it does not say."""

    decimal: str | None = _choice("the decimal mark of a CSV", "point", "comma")
    axes: str | None = _choice(
        "the order of P's axes: action, state and next state", "ASN", "SNA", "SAN"
    )
    labels: str | None = _choice(
        "where a Q-table in a CSV has labels", "none", "top", "left", "both"
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, allowed = getattr(self, option.name), option.metadata["allowed"]
            if value is not None and value not in allowed:
                raise QloomError(f"{option.name} is {value!r}; give one of {', '.join(allowed)}")


def check_file(path: Path) -> None:
    """Refuse what is no file, or too large a one, before any of it is read."""
    if not path.is_file():
        raise QloomError(f"{path} is {'a folder' if path.is_dir() else 'no file'}; name a file")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise QloomError(f"{path} has {size:,} bytes; give a file of at most {MAX_BYTES:,}")

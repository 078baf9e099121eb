"""What settles a file that can be read in more than one way."""

from dataclasses import dataclass
from pathlib import Path

from qloom.errors import QloomError
from qloom.fields import Checked, option

MAX_BYTES = 1 << 30  # of a file, and of an array once it is unpacked


@dataclass(frozen=True)
class Reading(Checked):
    """None leaves it to the file, which is refused if it does not say."""

    decimal: str | None = option(None, "choice", "the decimal mark of a CSV", ("point", "comma"))
    axes: str | None = option(
        None, "choice", "the order of P's axes: action, state and next state", ("ASN", "SNA", "SAN")
    )
    labels: str | None = option(
        None, "choice", "where a Q-table in a CSV has labels", ("none", "top", "left", "both")
    )


def check_file(path: Path) -> None:
    """Refuse what is no file, or too large a one, before any of it is read."""
    if not path.is_file():
        raise QloomError(f"{path} is {'a folder' if path.is_dir() else 'no file'}; name a file")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise QloomError(f"{path} has {size:,} bytes; give a file of at most {MAX_BYTES:,}")

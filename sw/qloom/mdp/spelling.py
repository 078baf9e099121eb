"""What a label is, and which spellings are the same one."""

import math
import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np

# An int or a str. From a dict's keys, also a bool, a float or a tuple of labels.
Label: TypeAlias = Any


def as_label(text: str) -> Label:
    """A whole number as an int, however a spreadsheet wrote it, and any other text trimmed."""
    text = text.strip()
    if whole := re.fullmatch(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,](?!000$)0+|\.000)?", text):
        return int(whole[1])
    if re.fullmatch(r"[-+]?[0-9](\.[0-9]+)?e\+[01][0-9]", text) and float(text) % 1 == 0:
        return int(float(text))  # as NumPy and R write it
    return text


def as_key(value: Any) -> Label:
    """A Python value as a label that JSON can hold."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, tuple | list):
        return tuple(map(as_key, value))
    if type(value) in (bool, int) or (type(value) is float and math.isfinite(value)):
        return value
    return as_label(str(value).encode(errors="backslashreplace").decode())


def folded(label: Label) -> Label:
    """What two spellings of one name share, such as "Low." and "low", or "0.50" and "0.5"."""
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFKC", label).casefold().rstrip(".").replace(", ", ",")
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", text) else text or label


def natural(name: Label) -> tuple[list[Any], str]:
    """A key that sorts s2 before s10."""
    parts = re.split(r"([0-9]{1,18})", str(name).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], str(name)

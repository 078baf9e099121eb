"""What a label is, and which spellings are the same one."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

# An int, a str, a bool, a float or a tuple of labels.
Label: TypeAlias = Any


def as_label(text: str) -> Label:
    """A whole number as an int, however a spreadsheet wrote it, and any other text trimmed."""
    text = text.strip()
    if text[:1].isalpha():
        return text
    if whole := re.fullmatch(r"([-+]?(?:0|[1-9][0-9]{0,17}))(?:[.,](?!000$)0+|\.000)?", text):
        return int(whole[1])
    if re.fullmatch(r"[-+]?[0-9](\.[0-9]+)?[eE]\+[01][0-9]", text) and float(text) % 1 == 0:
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


def as_part(text: str) -> Label:
    """The number, truth value or tuple that a text spells, or else the text."""
    if "np." in text:  # as in np.int64(3) and np.True_
        text = re.sub(r"np\.\w+\(([^()]*)\)|np\.(True|False)_", r"\1\2", text)
    if re.fullmatch(r"[(\[][^()\[\]]+[)\]]", text):
        parts = text[1:-1].strip(", ").split("," if "," in text else None)
        return tuple(as_part(part.strip(" '\"")) for part in parts)
    label = as_label(text)
    if isinstance(label, str) and re.fullmatch(r"-?\d{1,15}\.\d*(e[-+]\d\d)?|-?\de-\d\d", label):
        return int(value) if (value := float(label)) % 1 == 0 else value
    return {"true": True, "false": False}.get(text.casefold(), label)


def typed(labels: Iterable[Label]) -> dict[Label, Label]:
    """Each label as a number, a truth value or a tuple, if all are one and they stay distinct."""
    found = {label: as_part(label) if isinstance(label, str) else label for label in labels}
    if len(set(found.values())) < len(found) or str in map(type, found.values()):
        return {label: label for label in found}
    return found


def caseless(label: Label) -> Label:
    """What two close spellings share, such as "Low." and "low", or "0.50" and "0.5"."""
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFKC", label).casefold().rstrip(".").replace(", ", ",")
    return float(text) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", text) else text or label


def folded(label: Label) -> Label:
    """What looser spellings share, such as "low stock" and "low_stock", or 0.3 and 0.1 + 0.2."""
    label = caseless(label)
    if isinstance(label, str):
        label = as_part(re.sub(r"(?<=[^\W\d_]{2})(\s+|[_-])(?=[^\W_])", " ", label))
    if isinstance(label, tuple):
        return tuple(map(folded, label))
    return float(f"{label:.12g}") if isinstance(label, float) and label % 1 else label


def natural(name: Label) -> tuple[list[Any], str]:
    """A key that sorts s2 before s10."""
    parts = re.split(r"([0-9]{1,18})", str(name).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], str(name)

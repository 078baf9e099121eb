"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

_PLAIN = str.maketrans({"−": "-", "–": "-", "∞": "inf"} | dict.fromkeys("$€£¥"))
_SPACE = r"^'|(?<!\d)\s+|\s+(?!\d)|(?<=\d)[\s'\u2019](?=\d{3})"  # around it, or in its thousands
EITHER = re.compile(r"[^\d.,]{0,3}[1-9]\d{0,2}[.,]\d{3}\D{0,3}")  # 1,234 and 1.234


def number(cell: str, mark: str | None = None) -> float:
    """A cell's value, or NaN. Without a decimal mark, it is read with the one that it shows."""
    text = re.sub(_SPACE, "", unicodedata.normalize("NFKC", cell).translate(_PLAIN))
    if not mark and re.fullmatch(r"\(-?\d+(,-?\d+)+\)", text):  # a tuple, and not a loss
        return math.nan
    mark = mark or _shown(text) or "."
    with suppress(ValueError, ZeroDivisionError):
        if bracketed := re.fullmatch(r"\((.*)\)|(.*\d)-", text):
            return -_float(bracketed[1] or bracketed[2] or "", mark)
        if text.endswith("%"):
            return float(Decimal(repr(_float(text[:-1], mark))).scaleb(-2))  # 7% is 0.07 exactly
        above, slash, below = text.partition("/")
        return _float(above, mark) / (_float(below, mark) if slash else 1)
    return math.nan


def numbers(cells: list[str], given: str | None = None, usual: str = ".") -> NDArray[np.float64]:
    """The value of each cell, or NaN. A cell such as 1,234 is read with the `usual` mark."""
    text, mark = "".join(cells), given or usual
    if ".,".replace(mark, "") not in text and "_" not in text:  # as in most files
        with suppress(ValueError):
            bare = cells if mark == "." else (cell.replace(",", ".") for cell in cells)
            return np.fromiter((float(cell or "nan") for cell in bare), float, len(cells))
    known = {}
    for cell in set(cells):
        unsure = EITHER.fullmatch(cell) or cell.startswith("(")
        known[cell] = number(cell, mark if unsure else given)
    return np.array([known[cell] for cell in cells])


def marks(cells: Iterable[str]) -> set[str | None]:
    """The decimal marks of those cells that can be read in only one way."""
    return {_shown(cell) for cell in cells if not EITHER.fullmatch(cell)} - {None}


def is_word(cell: str) -> bool:
    """Whether a cell is neither blank nor a number."""
    return cell.casefold() not in ("", "nan") and math.isnan(number(cell))


def whole(values: NDArray[np.float64]) -> bool:
    """Whether all are whole numbers."""
    return bool(np.isfinite(values).all() and (values % 1 == 0).all())


def fractional(values: NDArray[np.float64]) -> bool:
    """Whether some number is not whole."""
    return not whole(values[np.isfinite(values)])


def counting(values: NDArray[np.float64]) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …."""
    return len(values) > 1 and values[0] in (0, 1) and bool((values[1:] == values[:-1] + 1).all())


def _shown(text: str) -> str | None:
    """The decimal mark that a cell shows, by having it or by grouping thousands with the other."""
    last = max(".,", key=text.rfind)
    if last not in text:
        return None
    return last if text.count(last) == 1 else ".,".replace(last, "")


def _float(text: str, mark: str) -> float:
    group = ".,".replace(mark, "")
    grouped = rf"[-+]?[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}([{mark}]\d*)?"
    if "_" in text or (group in text and not re.fullmatch(grouped, text)):
        raise ValueError(text)
    return float(text.replace(group, "").replace(mark, "."))

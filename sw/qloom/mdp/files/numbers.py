"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import islice

import numpy as np

from qloom_model.state import Array

_PLAIN = str.maketrans({"−": "-", "–": "-", "∞": "inf"} | dict.fromkeys("$€£¥"))
_SPACE = r"(?<!\d)\s+|\s+(?!\d)|(?<=\d)[\s'\u2019](?=\d{3})"  # around a number, or in its thousands
_MARKS = {"point": ".", "comma": ","}
_WITNESSES = 20_000  # cells of a column, with a mark, that are asked which it is
_EITHER = r"[-+(]?[1-9]\d{0,2}[.,]\d{3}[%)]?"  # 1,234 and 1.234


class BadNumberError(ValueError):
    """The cell at `index` cannot be read. The message says why, as the end of a sentence."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(fault)
        self.index = index


class Numbers:
    """Reads the numbers of one file. A cell such as 1,234 is read like its other cells."""

    def __init__(
        self, columns: Sequence[Sequence[str]], delimiter: str, decimal: str | None
    ) -> None:
        self._columns, self._delimiter, self._given = columns, delimiter, _MARKS.get(decimal or "")

    def read(self, cells: Sequence[str]) -> Array:
        """The value of each cell."""
        text = "\n".join(cells)
        mark, other = (",", ".") if "," in text else (".", ",")
        # Most files have bare numbers with one mark. Python alone allows an underscore.
        if (
            other not in text
            and "_" not in text
            and (mark not in text or mark == (self._given or self._usual))
        ):
            with suppress(ValueError):
                bare = cells if mark == "." else (cell.replace(",", ".") for cell in cells)
                return np.fromiter(map(float, bare), float, len(cells))
        values = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                values[index] = self._value(_bare(cell))
            except _AmbiguousError:
                fault = "could be read with either decimal mark; give --decimal point or comma"
                raise BadNumberError(index, fault) from None
            except (ValueError, ZeroDivisionError):
                raise BadNumberError(index, "is no number; correct it") from None
        return values

    def _value(self, text: str) -> float:
        mark = self._given or (self._usual if re.fullmatch(_EITHER, text) else _mark(text) or ".")
        if mark is None:
            raise _AmbiguousError
        if bracketed := re.fullmatch(r"\((.*)\)", text):
            return -_float(bracketed[1], mark)
        if text.endswith("%"):
            return float(Decimal(repr(_float(text[:-1], mark))).scaleb(-2))  # 7% is 0.07 exactly
        above, slash, below = text.partition("/")
        return _float(above, mark) / (_float(below, mark) if slash else 1)

    @cached_property
    def _usual(self) -> str | None:
        """The mark that the other cells agree on, or that of a file with no comma in a number."""
        marked = (
            (cell for cell in column if "," in cell or "." in cell) for column in self._columns
        )
        texts = [_bare(cell) for some in marked for cell in islice(some, _WITNESSES)]
        marks = {_mark(text) for text in texts if not re.fullmatch(_EITHER, text)}
        if not (marks or "," in "".join(texts) or (texts and self._delimiter == ";")):
            return "."
        return marks.pop() if len(marks) == 1 else None


class _AmbiguousError(Exception):
    pass


def _bare(cell: str) -> str:
    return re.sub(_SPACE, "", cell.translate(_PLAIN))


def _mark(text: str) -> str | None:
    """The decimal mark that a cell shows, by having it or by grouping thousands with the other."""
    last = max(".,", key=text.rfind)
    if last not in text:
        return None
    return last if text.count(last) == 1 else ".,".replace(last, "")


def _float(text: str, mark: str) -> float:
    group = ".,".replace(mark, "")
    grouped = rf"[-+]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{mark}]\d*)?"
    if "_" in text or (group in text and not re.fullmatch(grouped, text)):
        raise ValueError(text)
    return float(text.replace(group, "").replace(mark, "."))


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark, and so no name."""
    for decimal in _MARKS:
        with suppress(BadNumberError):
            Numbers([], ";", decimal).read([cell])
            return True
    return False

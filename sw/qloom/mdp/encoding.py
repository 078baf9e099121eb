"""How a user's states and actions map to the indices 0, 1, 2, … that tables and hardware use."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from qloom.mdp.labels import Label, as_key, as_label, as_part, caseless, folded, natural
from qloom.support.errors import QloomError
from qloom_model.arrays import Array


@dataclass(frozen=True)
class Labels:
    """A name or a number for each index."""

    names: Sequence[Label]  # a range, if they count up

    @classmethod
    def counting(cls, count: int, first: int = 0) -> Self:
        return cls(range(first, first + count))

    @classmethod
    def ordered(cls, distinct: Iterable[Label]) -> Self:
        """In natural order. Numbers that count from 0 or 1 keep their places across gaps."""
        found = list(distinct)
        numbers = sorted(name for name in found if type(name) is int)
        if len(numbers) < len(found):
            return cls(tuple(sorted(found, key=natural)))
        first, span = numbers[0], numbers[-1] - numbers[0] + 1
        if span == len(numbers) or (first in (0, 1) and span <= 2 * len(numbers)):
            return cls.counting(span, first)
        return cls(tuple(numbers))

    @property
    def count(self) -> int:
        return len(self.names)

    def label(self, index: int) -> Any:
        return self.names[index]

    def labels(self, indices: Array) -> Array:
        """The label of each index."""
        if isinstance(self.names, range):
            return np.asarray(indices + self.names.start)
        return np.asarray(np.fromiter(self.names, object, self.count)[indices])

    def of_policy(self, policy: Array, allowed: Array) -> list[Any]:
        """The label of each state's action, or None if it has no action."""
        labels = self.labels(policy).astype(object)
        return list(np.where(allowed.any(axis=1), labels, np.array(None)).tolist())

    def find(self, label: Any) -> int | None:
        """The index of a label. A number may be given as text, and a name in another case."""
        key = as_key(label)
        if isinstance(self.names, range):
            key = as_label(str(key + 0)) if isinstance(key, float | bool) else key
            return key - self.names.start if isinstance(key, int) and key in self.names else None
        found = self._indices.get(key, self._indices.get(caseless(key)))
        return self._loose_indices.get(folded(key)) if found is None else found

    def indices(self, batch: Any) -> Array:
        """The index of each label in an array of any shape."""
        given = self._cells(batch)
        if isinstance(self.names, range) and given.dtype.kind in "iu":
            found = given.astype(np.int64) - self.names.start
        else:
            each = (self.find(label) for label in given.ravel().tolist())
            found = np.array([-1 if at is None else at for at in each], int).reshape(given.shape)
        for label in given[(found < 0) | (found >= self.count)].tolist():
            raise QloomError(f"there is no state {label!r:.60}; give one of {self}")
        return found

    def stored(self) -> dict[str, Any]:
        """For JSON."""
        if isinstance(self.names, range):
            return {"count": self.count, "first": self.names.start}
        return {"count": self.count, "labels": list(self.names)}

    def __str__(self) -> str:
        if isinstance(self.names, range):
            return f"{self.names[0]} to {self.names[-1]}"
        return ", ".join(f"{name!r:.30}" for name in self.names[:5]) + ", …" * (self.count > 5)

    def _cells(self, batch: Any) -> Array:
        """An array of labels, in which a label that is a tuple is one cell."""
        if isinstance(batch, list | tuple | np.ndarray) and self._has_tuples:
            if not isinstance(batch, list) and self.find(batch) is not None:
                return np.fromiter([batch], object).reshape(())
            if tuple in map(type, self.names) or not _all_text(batch):
                return np.fromiter(batch, object)
        try:
            return np.asarray(batch)
        except ValueError:
            return np.fromiter(batch, object)

    @cached_property
    def _has_tuples(self) -> bool:
        """Text that spells a tuple counts as one."""
        return not isinstance(self.names, range) and any(
            isinstance(folded(name), tuple) for name in self.names
        )

    @cached_property
    def _indices(self) -> dict[Label, int]:
        close = {caseless(name): at for at, name in enumerate(self.names)}
        return {**close, **{name: at for at, name in enumerate(self.names)}}

    @cached_property
    def _loose_indices(self) -> dict[Label, int]:
        """Without the spellings that could be either of two labels."""
        keys = list(map(folded, self.names))
        uses = Counter(keys)
        return {key: at for at, key in enumerate(keys) if uses[key] == 1}


@dataclass(frozen=True)
class Axis:
    """Whole numbers from `low`, or if there is a `high`, equal bins whose ends take the excess."""

    count: int
    low: float = 0
    high: float | None = None


@dataclass(frozen=True)
class Grid:
    """States of several parts. The last part varies fastest, as in NumPy and C."""

    axes: tuple[Axis, ...]

    @property
    def count(self) -> int:
        return math.prod(axis.count for axis in self.axes)

    @cached_property
    def names(self) -> list[tuple[int, ...]]:
        """For each index, each part's number or its bin's."""
        firsts = (int(axis.low) if axis.high is None else 0 for axis in self.axes)
        spans = (range(at, at + axis.count) for at, axis in zip(firsts, self.axes, strict=True))
        return list(itertools.product(*spans))

    def label(self, index: int) -> Any:
        return self.names[index]

    def index(self, parts: Sequence[float]) -> int:
        """Of one observation. This and the C header compute in double precision, in this order."""
        index = 0
        for part, axis in zip(parts, self.axes, strict=True):
            place = part - axis.low
            if axis.high is not None and not math.isnan(place):
                place = (
                    min(max(place / (axis.high - axis.low) * axis.count, 0), axis.count - 1) // 1
                )
            if not (0 <= place < axis.count and place % 1 == 0):
                raise QloomError(f"there is no state {tuple(parts)}; give {self}")
            index = index * axis.count + int(place)
        return index

    def indices(self, batch: Any) -> Array:
        """The index of each observation: along an array's last axes, or nested as its space is."""
        try:
            given = self._array(batch)
        except (TypeError, ValueError) as error:
            raise QloomError(f"the observations are not all numbers; give {self}") from error
        for last in range(given.ndim - 1):
            if given.shape[-1] != len(self.axes) == math.prod(given.shape[-2 - last :]):
                given = given.reshape(*given.shape[: -2 - last], len(self.axes))
                break
        if len(self.axes) == 1 and given.shape[-1:] != (1,):
            given = given[..., None]
        if given.size and given.shape[-1:] != (len(self.axes),):
            raise QloomError(f"the observations have the shape {given.shape}; give {self}")
        rows = given.reshape(-1, len(self.axes)).tolist()
        found = np.fromiter(map(self.index, rows), np.int64, len(rows))
        return found.reshape(given.shape[:-1] if rows else 0)

    @staticmethod
    def _array(batch: Any) -> Array:
        try:
            return np.asarray(batch, float)
        except (TypeError, ValueError):
            return np.array(
                list(map(parts_of, batch)) if isinstance(batch, list) else parts_of(batch), float
            )

    def stored(self) -> dict[str, Any]:
        """For JSON."""
        return {"count": self.count, "axes": [asdict(axis) for axis in self.axes]}

    def __str__(self) -> str:
        parts = (
            f"{axis.low:g} to {axis.low + axis.count - 1:g}" if axis.high is None else "a number"
            for axis in self.axes
        )
        return f"({', '.join(parts)})"


Encoding: TypeAlias = Labels | Grid


def restored(stored: Mapping[str, Any]) -> Encoding:
    """The inverse of `stored`."""
    if "axes" in stored:
        return Grid(tuple(Axis(**axis) for axis in stored["axes"]))
    if "labels" in stored:
        return Labels(_tuples(stored["labels"]))
    return Labels.counting(stored["count"], stored["first"])


def _all_text(batch: Any) -> bool:
    return all(isinstance(cell, str) for cell in np.array(batch, object).flat)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def parts_of(observation: Any) -> list[Any]:
    """Flattened, with a dict's keys in sorted order."""
    if isinstance(observation, np.ndarray):
        return list(observation.ravel().tolist())
    if isinstance(observation, int | float):
        return [observation]
    if isinstance(observation, str) and isinstance(spelt := as_part(observation), tuple):
        return list(spelt)
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation, key=str)]
    if isinstance(observation, tuple | list):
        return [part for inner in observation for part in parts_of(inner)]
    return parts_of(np.asarray(observation))

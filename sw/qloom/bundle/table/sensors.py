"""The raw words that a bundle takes in place of a state's index, and where they lie in a beat."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from qloom.support.errors import QloomError
from qloom_model.arrays import Array
from qloom_model.binner import binner

FLAGS = "terminated", "truncated"
_EDGE_VISITS = 4  # a wrong bin shows only where its action differs


@dataclass(frozen=True)
class Word:
    """A whole number from the plant, which stands for word · scale + offset."""

    name: str
    bits: int
    signed: bool = False
    scale: float = 1.0
    offset: float = 0.0

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    def value(self, word: int) -> float:
        return word * self.scale + self.offset

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        ends = self.value(self.lowest), self.value(self.highest)
        return min(ends), max(ends)


@dataclass(frozen=True)
class Sensor(Word):
    """A word, and the first word of each of its bins but the lowest."""

    edges: tuple[int, ...] = ()

    @property
    def bins(self) -> int:
        return len(self.edges) + 1


@dataclass(frozen=True)
class Sensors:
    """All of a plant's words. As in a `Grid`, the last sensor varies fastest in a state's index."""

    sensors: tuple[Sensor, ...]
    reward: Word | None  # a learning bundle's

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `stored`."""
        sensors = (Sensor(**one | {"edges": tuple(one["edges"])}) for one in stored["sensors"])
        return cls(tuple(sensors), Word(**stored["reward"]) if stored["reward"] else None)

    def stored(self) -> dict[str, Any]:
        """For JSON."""
        return asdict(self)

    @property
    def strides(self) -> list[int]:
        """What one bin of each sensor adds to the state."""
        bins = [sensor.bins for sensor in self.sensors]
        return [math.prod(bins[at + 1 :]) for at in range(len(bins))]

    @cached_property
    def fields(self) -> list[tuple[Word, int]]:
        """Each word of a beat and its lowest bit: the sensors, then any reward and its flags."""
        words: list[Word] = [*self.sensors]
        if self.reward:
            words += [self.reward, *(Word(name, 1) for name in FLAGS)]
        return [(word, sum(one.bits for one in words[:at])) for at, word in enumerate(words)]

    @property
    def used_bits(self) -> int:
        return sum(word.bits for word, _ in self.fields)

    @property
    def beat_bits(self) -> int:
        """AXI4-Stream carries whole bytes."""
        return 8 * math.ceil(self.used_bits / 8)

    def beat_bytes(self, rows: Array) -> Array:
        """The bytes of a beat for each row of fields. Those that a row lacks are zero."""
        bits = np.zeros((len(rows), self.beat_bits), np.uint8)
        for column, (word, low) in zip(rows.T, self.fields, strict=False):
            octets = column.astype("<u4").view(np.uint8).reshape(-1, 4)
            bits[:, low : low + word.bits] = np.unpackbits(octets, 1, word.bits, "little")
        return np.packbits(bits, axis=1, bitorder="little")

    def packed(self, rows: Array) -> list[int]:
        """The same beats as numbers."""
        return [int.from_bytes(beat.tobytes(), "little") for beat in self.beat_bytes(rows)]

    def unpacked(self, beats: Sequence[int]) -> Array:
        """A row of fields for each beat."""
        given, columns = np.array(beats, object), []
        for word, low in self.fields:
            unsigned = (given >> low & (1 << word.bits) - 1).astype(np.int64)
            columns.append(np.where(unsigned > word.highest, unsigned - (1 << word.bits), unsigned))
        return np.stack(columns, axis=-1)

    def states(self, words: Array) -> Array:
        """The state's index for each row, which begins with the sensors' words."""
        states = np.zeros(words.shape[:-1], np.int64)
        for at, (sensor, stride) in enumerate(zip(self.sensors, self.strides, strict=True)):
            states = binner(words[..., at], sensor.edges, stride, states)
        return states

    def within(self, states: Array, rng: np.random.Generator) -> Array:
        """Words for each state: a bin's first word, its last or any other, a third of each."""
        columns = []
        for sensor, stride in zip(self.sensors, self.strides, strict=True):
            starts = np.array([sensor.lowest, *sensor.edges, sensor.highest + 1])
            bins = states // stride % sensor.bins
            first, last = starts[bins], np.maximum(starts[bins + 1] - 1, starts[bins])
            choices = first, last, rng.integers(first, last + 1)
            columns.append(np.choose(rng.integers(3, size=len(states)), choices))
        return np.stack(columns, axis=-1)

    def around_edges(self, rng: np.random.Generator) -> Array:
        """Rows in which one sensor is at an edge or just below it, and the others anywhere."""
        blocks = []
        for at, sensor in enumerate(self.sensors):
            words = [word for edge in sensor.edges for word in (edge - 1, edge)] * _EDGE_VISITS
            shape = len(words), len(self.sensors)
            rows = rng.integers(self._each("lowest"), self._each("highest"), shape, endpoint=True)
            rows[:, at] = words
            blocks.append(rows)
        return np.vstack(blocks)

    def words(self, values: Any) -> Array:
        """What the sensors would read for real values: the nearest words that they can give."""
        scale, offset, lowest, highest = map(self._each, ("scale", "offset", "lowest", "highest"))
        nearest = np.rint((self._rows(values) - offset) / scale)
        return np.asarray(np.clip(nearest, lowest, highest), np.int64)

    def checked(self, observations: Any) -> Array:
        """A user's words, with a sensor's along the last axis."""
        rows = self._rows(observations)
        good = (rows >= self._each("lowest")) & (rows <= self._each("highest")) & (rows % 1 == 0)
        for place in np.argwhere(~good)[:1]:
            sensor = self.sensors[place[-1]]
            raise QloomError(
                f"{sensor.name} cannot read {rows[tuple(place)]:g}; give its raw word, from "
                f"{sensor.lowest} to {sensor.highest}, or turn real values into words with "
                "policy.sensors.words(values)"
            )
        return rows.astype(np.int64)

    def _each(self, attribute: str) -> Array:
        return np.array([getattr(sensor, attribute) for sensor in self.sensors])

    def _rows(self, given: Any) -> Array:
        names = [sensor.name for sensor in self.sensors]
        fix = f"give a number for each of {', '.join(names)}, in that order or in a dict"
        try:
            if isinstance(given, Mapping):
                given = np.stack([given[name] for name in names], axis=-1)
            rows = np.asarray(given, float)
        except (KeyError, TypeError, ValueError) as error:
            raise QloomError(f"the observations are not the sensors'; {fix}") from error
        if not rows.size:
            return rows.reshape(0, len(names))
        if len(names) == 1 and rows.shape[-1:] != (1,):
            rows = rows[..., None]
        if rows.shape[-1:] != (len(names),):
            raise QloomError(f"the observations have the shape {rows.shape}; {fix}")
        if not np.isfinite(rows).all():
            raise QloomError(f"the observations are not all finite; {fix}")
        return rows

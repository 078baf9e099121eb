"""A look: a track's range, bearing and range rate from a sensor, each with a Gaussian error."""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from qloom.support.compiled import kernel, loop
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

Vec4: TypeAlias = tuple[float, float, float, float]  # compiled code keeps these off the heap
RANGE, BEARING = 0, 1  # and the third part is the range rate


class Looks(NamedTuple):
    """What one step measures. A precision is 1/variance, and 0 for a part that is not measured."""

    origin: Array  # (tracks, looks, 2)
    precision: Array  # (tracks, looks, 3)
    value: Array  # (tracks, looks, 3)

    @classmethod
    def of(cls, origin: ArrayLike, precision: ArrayLike, value: ArrayLike) -> Self:
        """From measured values, with the origins and precisions broadcast to them."""
        value = np.array(value, float)
        if value.ndim != 3 or value.shape[2] != 3:
            raise QloomError(f"values have the shape {value.shape}; give (tracks, looks, 3)")
        origin = np.full((*value.shape[:2], 2), origin, float)
        precision = np.full(value.shape, precision, float)
        value[precision == 0] = 0
        if not (
            np.isfinite(origin.sum() + precision.sum() + value.sum()) and (precision >= 0).all()
        ):
            raise QloomError("a look is not finite; give a part not measured the precision 0")
        return cls(origin, precision, value)

    @classmethod
    def at(
        cls,
        states: Array,
        origin: Array,
        precision: ArrayLike,
        rng: np.random.Generator | None = None,
    ) -> Self:
        """Simulated looks at (tracks, n) states from (looks, 2) or (tracks, looks, 2) origins."""
        if np.shape(states)[1:] not in ((4,), (5,)) or np.ndim(origin) < 2:
            raise QloomError("give states of (tracks, 4) or (tracks, 5), and origins of (looks, 2)")
        looks = cls.of(origin, precision, np.zeros((len(states), np.shape(origin)[-2], 3)))
        looks.value[:] = expected(np.asarray(states)[:, None], looks)[:, 0]
        if rng is not None:  # drawn look by look, so that one more leaves the others as they were
            noise = rng.standard_normal((looks.value.shape[1], len(states), 3)).swapaxes(0, 1)
            looks.value[:] += noise / np.sqrt(np.where(looks.precision, looks.precision, np.inf))
        return looks

    def check(self, tracks: int) -> None:
        if len(self.value) != tracks:
            raise QloomError(f"there are looks at {len(self.value)} tracks; give {tracks}")


def expected(points: Array, looks: Looks) -> Array:
    """(tracks, points, looks, 3): what the looks would give at (tracks, points, n) states."""
    values = np.empty((*points.shape[:2], *looks.value.shape[1:]))
    _expected(np.ascontiguousarray(points, float), looks.origin, values)
    return values


@kernel
def wrapped(angle: float) -> float:
    """Into [−π, π]."""
    return float(angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi)))


@kernel
def line_of_sight(state: Array, x: float, y: float) -> Vec4:
    """From (x, y): the range, its inverse, and the unit vector. Overhead, all four are zero."""
    dx, dy = state[0] - x, state[2] - y
    distance = math.sqrt(dx * dx + dy * dy)
    inverse = 1 / distance if distance > 1e-12 else 0.0
    return distance, inverse, dx * inverse, dy * inverse


@kernel
def measure(state: Array, los: Vec4, part: int) -> float:
    distance, _, ux, uy = los
    if part == RANGE:
        return distance
    return math.atan2(uy, ux) if part == BEARING else ux * state[1] + uy * state[3]


@kernel
def residual(state: Array, los: Vec4, part: int, value: float) -> float:
    error = value - measure(state, los, part)
    return wrapped(error) if part == BEARING else error


@kernel
def jacobian_row(state: Array, los: Vec4, part: int) -> Vec4:
    """Of one part, by x, vx, y and vy."""
    _, inverse, ux, uy = los
    if part == RANGE:
        return ux, 0.0, uy, 0.0
    if part == BEARING:
        return -uy * inverse, 0.0, ux * inverse, 0.0
    across = (ux * state[3] - uy * state[1]) * inverse
    return -uy * across, ux, ux * across, uy


@kernel
def position_information(
    los: Vec4, range_precision: float, bearing_precision: float
) -> tuple[float, float, float]:
    """The xx, xy and yy of the Fisher information in a range and a bearing."""
    _, inverse, ux, uy = los
    along, across = range_precision, bearing_precision * inverse * inverse
    return (
        along * ux * ux + across * uy * uy,
        (along - across) * ux * uy,
        along * uy * uy + across * ux * ux,
    )


@kernel
def chi_square(state: Array, origin: Array, precision: Array, value: Array) -> float:
    """The squared Mahalanobis distance of one track's looks from a state."""
    total = 0.0
    for look in range(len(origin)):
        los = line_of_sight(state, origin[look, 0], origin[look, 1])
        for part in range(3):
            if precision[look, part] > 0:
                total += precision[look, part] * residual(state, los, part, value[look, part]) ** 2
    return total


@loop
def _expected(points: Array, origin: Array, values: Array) -> None:
    for track in range(len(points)):
        for point in range(points.shape[1]):
            for look in range(origin.shape[1]):
                state = points[track, point]
                los = line_of_sight(state, origin[track, look, 0], origin[track, look, 1])
                for part in range(3):
                    values[track, point, look, part] = measure(state, los, part)

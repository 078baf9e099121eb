"""Motion at a constant speed and turn rate. A positive rate is anticlockwise."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qloom.support.compiled import kernel, loop
from qloom.support.errors import QloomError
from qloom.tracking.measurement import Vec4
from qloom_model.arrays import Array


@dataclass(frozen=True, eq=False)
class Motion:
    """`noise` is the (n, n) covariance added in a step. With n = 5 the turn rate is estimated."""

    interval: float
    noise: Array

    def __post_init__(self) -> None:
        noise = np.array(self.noise, float)
        if noise.shape not in ((4, 4), (5, 5)) or not np.isfinite(noise).all():
            raise QloomError(f"the noise has the shape {noise.shape}; give a finite 4×4 or 5×5")
        object.__setattr__(self, "noise", noise)
        object.__setattr__(self, "interval", float(self.interval))

    @classmethod
    def white(cls, interval: float, density: float, turn_density: float | None = None) -> Self:
        """White acceleration in length²/time³, and for a fifth state in rad²/time³."""
        axis = np.array([[interval**3 / 3, interval**2 / 2], [interval**2 / 2, interval]])
        noise = np.kron(np.eye(2), density * axis)
        if turn_density is not None:
            noise = np.pad(noise, (0, 1))
            noise[4, 4] = turn_density * interval
        return cls(interval, noise)

    @cached_property
    def root(self) -> Array:
        """root @ root.T is the noise."""
        return square_root(self.noise)

    def moved(
        self, states: Array, turn: ArrayLike = 0, rng: np.random.Generator | None = None
    ) -> Array:
        """States (tracks, ..., n) a step later, with noise if there is a generator."""
        after = np.array(states, float, order="C")
        if after.ndim < 2 or after.shape[-1] != len(self.noise):
            raise QloomError(
                f"states have the shape {after.shape}; give (tracks, {len(self.noise)})"
            )
        points = after.reshape(len(after), -1, len(self.noise))
        advance_all(points, turn_rates(turn, len(after)), self.interval)
        return after if rng is None else after + rng.standard_normal(after.shape) @ self.root.T


def square_root(covariance: Array) -> Array:
    """Of one matrix or many, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0))[..., None, :])


def turn_rates(turn: ArrayLike, tracks: int) -> Array:
    """A known turn rate for each track, from one for all or one each."""
    if np.shape(turn) not in ((), (tracks,)) or not math.isfinite(
        (turns := np.full(tracks, turn, float)).sum()
    ):
        raise QloomError(f"the turn rate is {turn!r:.60}; give a finite one, or {tracks}")
    return turns


@kernel
def arc(turn: float, interval: float) -> Vec4:
    """sin ωT, cos ωT, (sin ωT)/ω and (1 − cos ωT)/ω."""
    angle = turn * interval
    if abs(angle) < 1e-4:
        return angle, 1 - angle**2 / 2, interval * (1 - angle**2 / 6), interval * angle / 2
    sine, cosine = math.sin(angle), math.cos(angle)
    return sine, cosine, sine / turn, (1 - cosine) / turn


@kernel
def advance(state: Array, terms: Vec4) -> None:
    """In place, along an arc. It is linear, so it also serves for a covariance's rows."""
    sine, cosine, ahead, aside = terms
    vx, vy = state[1], state[3]
    state[0] += ahead * vx - aside * vy
    state[2] += aside * vx + ahead * vy
    state[1], state[3] = cosine * vx - sine * vy, sine * vx + cosine * vy


@kernel
def turn_gradient(state: Array, interval: float, terms: Vec4) -> Vec4:
    """How the next state changes with the turn rate, which is the fifth part."""
    sine, cosine, ahead, aside = terms
    vx, vy, turn = state[1], state[3], state[4]
    if abs(turn * interval) < 1e-4:
        d_ahead, d_aside = -turn * interval**3 / 3, interval**2 / 2
    else:
        d_ahead, d_aside = (interval * cosine - ahead) / turn, (interval * sine - aside) / turn
    return (
        d_ahead * vx - d_aside * vy,
        -interval * (sine * vx + cosine * vy),
        d_aside * vx + d_ahead * vy,
        interval * (cosine * vx - sine * vy),
    )


@loop
def advance_all(points: Array, turns: Array, interval: float) -> None:
    """(tracks, points, n), in place."""
    for track in range(len(points)):
        known = arc(turns[track], interval)
        for point in range(points.shape[1]):
            state = points[track, point]
            advance(state, known if len(state) == 4 else arc(state[4], interval))

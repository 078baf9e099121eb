"""A Gymnasium environment with no transition table, which can only be stepped."""

import hashlib
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from qloom.errors import QloomError, users_code
from qloom.mdp.encoding import Axis, Encoding, Grid, Labels
from qloom.mdp.mdp import check_size
from qloom_model.state import Array

Bins: TypeAlias = int | tuple[int, float, float]  # so many, or so many from a low to a high

_SCOUTING = 5000  # random steps that find the range of an unbounded part
_UNBOUNDED = 1e30


class NeedsBinsError(QloomError):
    """The observations need bins."""


@dataclass(frozen=True)
class Stepped:
    """How to make the environment, and how its observations and actions map to indices."""

    name: str
    make: Callable[[], Any]
    state_labels: Encoding
    action_labels: Labels
    encode: Callable[[Any], int]
    time_limit: int | None  # its own
    recipe: str = ""  # what makes it again, or nothing for a Python object

    @classmethod
    def of(cls, env: Any, make: Callable[[], Any], name: str, bins: Sequence[Bins] | None) -> Self:
        """Flatten Discrete, MultiDiscrete, MultiBinary and Box, alone or in a Tuple or Dict."""
        from gymnasium.spaces import Discrete

        space, moves = env.observation_space, env.action_space
        if not isinstance(moves, Discrete):
            raise QloomError(f"{name} has the actions {moves!s:.60}; a table needs Discrete ones")
        actions = Labels.counting(int(moves.n), int(moves.start))
        axes, parts = _flattened(space, name)
        grid = Grid(_binned(axes, bins, name, lambda: _scouted(make(), parts, actions)))
        check_size(name, grid.count, actions.count)
        states = (
            Labels.counting(grid.count, int(space.start)) if isinstance(space, Discrete) else grid
        )
        timed = env.has_wrapper_attr("_max_episode_steps")  # also where there is no spec
        limit = env.get_wrapper_attr("_max_episode_steps") if timed else None
        return cls(name, make, states, actions, lambda seen: grid.index(parts(seen)), limit)

    @property
    def fingerprint(self) -> str:
        """Changes with its source files, and with what some random steps give."""
        if not self.recipe:
            return ""
        digest, rng = hashlib.sha256(self.recipe.encode()), np.random.default_rng(0)
        with (
            users_code(f"cannot step {self.name}", "correct its reset and step"),
            closing(self.make()) as env,
        ):
            for kind in type(env.unwrapped).__mro__:
                file = getattr(sys.modules.get(kind.__module__), "__file__", None)
                digest.update(Path(file).read_bytes() if file else b"")
            env.reset(seed=0)
            for action in rng.choice(self.action_labels.names, 1000).tolist():
                seen, reward, terminated, truncated, _ = env.step(action)
                digest.update(repr((seen, reward, terminated)).encode())
                if terminated or truncated:
                    env.reset()
        return digest.hexdigest()

    @property
    def states(self) -> int:
        return self.state_labels.count

    @property
    def actions(self) -> int:
        return self.action_labels.count

    @property
    def allowed(self) -> Array:
        return np.ones((self.states, self.actions), bool)


def _flattened(space: Any, name: str) -> tuple[list[Axis], Callable[[Any], Sequence[float]]]:
    """An axis for each part, with no bins yet, and a function from an observation to its parts."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return [Axis(int(space.n), int(space.start))], lambda seen: (seen,)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        keys = sorted(space, key=str) if isinstance(space, spaces.Dict) else range(len(space))
        inner = [(key, *_flattened(space[key], name)) for key in keys]  # type: ignore[index]
        return (
            [axis for _, axes, _ in inner for axis in axes],
            lambda seen: [part for key, _, parts in inner for part in parts(seen[key])],
        )
    if isinstance(space, spaces.MultiBinary):
        axes = [Axis(2)] * math.prod(space.shape)
    elif isinstance(space, spaces.MultiDiscrete):
        axes = list(map(Axis, space.nvec.ravel().tolist(), space.start.ravel().tolist()))
    elif isinstance(space, spaces.Box):
        lows = np.where(space.bounded_below, space.low.astype(object), -math.inf)
        highs = np.where(space.bounded_above, space.high.astype(object), math.inf)
        axes = [Axis(0, low, high) for low, high in zip(lows.flat, highs.flat, strict=True)]
    else:
        raise QloomError(f"{name} observes {space!s:.60}; a table needs numbers of a fixed shape")
    return axes, lambda seen: np.asarray(seen).ravel().tolist()


def _binned(
    axes: list[Axis], bins: Sequence[Bins] | None, name: str, scout: Callable[[], Array]
) -> tuple[Axis, ...]:
    """A Box of whole numbers needs no bins. An end with no bound is as far as random play goes."""
    boxed = {at: axis for at, axis in enumerate(axes) if axis.high is not None}
    if bins is None and all(type(axis.low) is type(axis.high) is int for axis in boxed.values()):
        exact = {
            at: Axis(int((axis.high or 0) - axis.low) + 1, axis.low) for at, axis in boxed.items()
        }
        return tuple(exact.get(at, axis) for at, axis in enumerate(axes))
    if not boxed:
        raise QloomError(f"{name} observes no Box; leave out --bins")
    if bins is None or len(bins) not in (1, len(boxed)):
        raise NeedsBinsError(
            f"{name} observes {len(boxed)} real numbers; give --bins with one count for all of "
            "them, or one for each"
        )
    seen = None
    for (at, axis), given in zip(
        boxed.items(), list(bins) * (len(boxed) // len(bins)), strict=True
    ):
        ends: Any
        count, *ends = given if isinstance(given, tuple) else (given, axis.low, axis.high)
        if max(map(abs, ends)) > _UNBOUNDED:
            seen = scout() if seen is None else seen
            ends = np.where(
                np.abs(ends) > _UNBOUNDED, np.quantile(seen[:, at], [0.005, 0.995]), ends
            )
        low, high = map(float, ends)
        axes[at] = Axis(count, low, high if high > low else low + 1)
    return tuple(axes)


def _scouted(env: Any, parts: Callable[[Any], Sequence[float]], actions: Labels) -> Array:
    seen = [parts(env.reset(seed=0)[0])]
    for action in actions.labels(np.random.default_rng(0).integers(actions.count, size=_SCOUTING)):
        observation, _, terminated, truncated, _ = env.step(int(action))
        seen.append(parts(env.reset()[0] if terminated or truncated else observation))
    env.close()
    return np.array(seen, float)


def checked_bins(given: Any) -> list[Bins]:
    """From a count, or a list of counts and of (count, low, high)."""
    found: list[Bins] = []
    for one in given if isinstance(given, list | tuple | np.ndarray) else [given]:
        try:
            count, *ends = np.atleast_1d(np.asarray(one, float)).tolist()
            good = (
                count >= 1
                and count % 1 == 0
                and (not ends or -_UNBOUNDED < ends[0] < ends[1] < _UNBOUNDED)
            )
        except (TypeError, ValueError, IndexError):
            good = False
        if not good or len(ends) > 2:
            raise QloomError(f"bins is {one!r}; give a count from 1, or a count, a low and a high")
        found.append((int(count), ends[0], ends[1]) if ends else int(count))
    return found

"""A Gymnasium environment with no transition table, which can only be stepped."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from qloom.mdp.bins import Bins, binned, flattened
from qloom.mdp.encoding import Encoding, Grid, Labels, parts_of
from qloom.mdp.mdp import check_size
from qloom.support.errors import QloomError, stepping
from qloom_model.arrays import Array

_SCOUTING = 5000  # random steps that find the range of an unbounded part


@dataclass(frozen=True)
class Stepped:
    """How to make the environment, and how its observations and actions map to indices."""

    name: str
    make: Callable[[], Any]
    state_labels: Encoding
    action_labels: Labels
    encode: Callable[[Any], int]
    time_limit: int | None  # its own
    masked: bool  # it has action masks, and `make` gives it as `masks.Masked`
    recipe: str = ""  # what makes it again, or nothing for a Python object

    @classmethod
    def of(cls, env: Any, make: Callable[[], Any], name: str, bins: Sequence[Bins] | None) -> Self:
        """Flatten Discrete, MultiDiscrete, MultiBinary and Box, alone or in a Tuple or Dict."""
        from gymnasium.spaces import Discrete

        from qloom.mdp import masks

        space, moves = env.observation_space, env.action_space
        if not isinstance(moves, Discrete):
            raise QloomError(f"{name} has the actions {moves!s:.60}; a table needs Discrete ones")
        actions = Labels.counting(int(moves.n), int(moves.start))
        if masked := masks.present(make):
            make = partial(masks.Masked.of, make)
        grid = Grid(binned(flattened(space, name), bins, name, lambda: _scouted(make(), actions)))
        check_size(name, grid.count, actions.count)
        states = (
            Labels.counting(grid.count, int(space.start)) if isinstance(space, Discrete) else grid
        )
        limit = time_limit(env)
        return cls(
            name, make, states, actions, lambda seen: grid.index(parts_of(seen)), limit, masked
        )

    @property
    def fingerprint(self) -> str:
        """Changes with its source files, and with what some random steps give."""
        if not self.recipe:
            return ""
        digest, rng = hashlib.sha256(self.recipe.encode()), np.random.default_rng(0)
        with stepping(self.name), closing(self.make()) as env:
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


def time_limit(env: Any) -> int | None:
    """The fewest steps after which the environment, or one of its wrappers, truncates."""
    own = getattr(env, "_max_episode_steps", None)
    inner = None if env is env.unwrapped else time_limit(env.env)
    return min(filter(None, [own, inner]), default=None)


def _scouted(env: Any, actions: Labels) -> Array:
    seen = [parts_of(env.reset(seed=0)[0])]
    for action in actions.labels(np.random.default_rng(0).integers(actions.count, size=_SCOUTING)):
        observation, _, terminated, truncated, _ = env.step(int(action))
        seen.append(parts_of(env.reset()[0] if terminated or truncated else observation))
    env.close()
    return np.array(seen, float)

"""A problem from a Gymnasium environment: an MDP, if it has a transition table `P`."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from qloom.mdp import audit
from qloom.mdp.bins import Bins
from qloom.mdp.encoding import Labels
from qloom.mdp.mdp import MDP, check_size
from qloom.mdp.probe import Probe
from qloom.mdp.stepped import Stepped, time_limit
from qloom.support.errors import stepping, users_code

_RESETS = 2000  # to check a declared start distribution
_MANY_RESETS = 50_000  # to estimate one that is undeclared or untrue


def make(env_id: str, kwargs: Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    """A registered environment. `module:ID` imports the module first."""
    with users_code(
        f"cannot make gym:{env_id}",
        "check the ID and --env-kwargs, and give your own as gym:module:ID",
    ):
        return gymnasium.make(env_id, **kwargs)


def from_id(env_id: str, kwargs: Mapping[str, Any], **how: Any) -> MDP | Stepped:
    """Read a registered environment."""
    with closing(make(env_id, kwargs)) as env:
        found = from_env(env, f"gym:{env_id}", partial(make, env_id, kwargs), **how)
    return found if isinstance(found, MDP) else replace(found, recipe=repr((env_id, kwargs, how)))


def from_env(
    env: gymnasium.Env[Any, Any],
    name: str,
    make: Callable[[], Any] | None = None,
    bins: Sequence[Bins] | None = None,
    stepped: bool = False,
) -> MDP | Stepped:
    """By its table if it has one, and otherwise to be stepped, in copies that `make` makes."""
    observations, actions = env.observation_space, env.action_space
    by_table = env.has_wrapper_attr("P") and not stepped and bins is None
    if by_table and isinstance(observations, Discrete) and isinstance(actions, Discrete):
        return _tabled(env, name, observations, actions)
    with stepping(name):
        return Stepped.of(env, make or partial(_copied, env, name), name, bins)


def _copied(env: gymnasium.Env[Any, Any], name: str) -> gymnasium.Env[Any, Any]:
    with users_code(f"cannot copy {name}", "register it, and give it as gym:ID"):
        return copy.deepcopy(env)


def _tabled(
    env: gymnasium.Env[Any, Any], name: str, observations: Discrete[Any], actions: Discrete[Any]
) -> MDP:
    """Read the table, and refuse it unless steps taken through all the wrappers agree with it."""
    shape = int(observations.n), int(actions.n)
    check_size(name, *shape)
    states, moves = (Labels.counting(int(one.n), int(one.start)) for one in (observations, actions))
    layout = "P[state][action] must list (probability, next state, reward, terminated)"
    layout += ", or else give --stepped"
    with users_code(f"cannot read the table of {name}", layout):
        rows = [
            (state, action, after, probability, reward, terminated)
            for state, row in _items(env.get_wrapper_attr("P"))
            for action, listed in _items(row)
            for probability, after, reward, terminated in listed
        ]
        outcomes = np.array(rows, float).reshape(-1, 6)
    outcomes[:, :3] -= observations.start, actions.start, observations.start

    with stepping(name):
        probe = Probe(env, name, observations, actions)
        mdp = MDP.from_outcomes(name, states, moves, outcomes, _start(probe, shape[0]))
        audit.check_table(probe, mdp)
    return replace(mdp, time_limit=time_limit(env))


def _items(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _start(probe: Probe, states: int) -> Any:
    """The declared start distribution if resets agree with it, or else their frequencies."""
    seen = np.bincount([probe.reset() for _ in range(_RESETS)], minlength=states)
    declared = np.asarray(getattr(probe.env.unwrapped, "initial_state_distrib", ()), float)
    if declared.shape == seen.shape and not audit.unlikely(seen, _RESETS, declared).any():
        return declared
    if seen.max() == _RESETS:
        return seen
    return np.bincount([probe.reset() for _ in range(_MANY_RESETS)], minlength=states)

"""An MDP from a Gymnasium environment's transition table `P`."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from qloom.errors import QloomError
from qloom.mdp import audit
from qloom.mdp.mdp import MDP, check_size
from qloom.mdp.probe import Probe

_RESETS = 2000  # to check a declared start distribution
_MANY_RESETS = 50_000  # to estimate one that is undeclared or untrue


def from_id(env_id: str, kwargs: Mapping[str, Any]) -> MDP:
    """Read a registered environment. `module:ID` imports the module first."""
    name = f"gym:{env_id}"
    with _users_code(f"cannot make {name}", "check the ID and --env-kwargs"):
        env = gymnasium.make(env_id, **kwargs)
    with closing(env):
        return from_env(env, name)


def from_env(env: gymnasium.Env[Any, Any], name: str) -> MDP:
    """Read the table, and refuse it unless steps taken through all the wrappers agree with it."""
    observations, actions = env.observation_space, env.action_space
    if not (
        env.has_wrapper_attr("P")
        and isinstance(observations, Discrete)
        and isinstance(actions, Discrete)
    ):
        raise QloomError(
            f"{name} has no transition table; use an environment with Discrete spaces and a "
            "table P, such as gym:FrozenLake-v1"
        )
    shape = int(observations.n), int(actions.n)
    check_size(name, *shape)
    layout = "P[state][action] must list (probability, next state, reward, terminated)"
    with _users_code(f"cannot read the table of {name}", layout):
        rows = [
            (state, action, after, probability, reward, terminated)
            for state, row in _items(env.get_wrapper_attr("P"))
            for action, listed in _items(row)
            for probability, after, reward, terminated in listed
        ]
        outcomes = np.array(rows, float).reshape(-1, 6)
    outcomes[:, :3] -= observations.start, actions.start, observations.start

    with _users_code(f"cannot step {name}", "correct its reset and step"):
        probe = Probe(env, name, observations, actions)
        mdp = MDP.from_outcomes(name, *shape, outcomes, _start(probe, shape[0]))
        audit.check_table(probe, mdp)
    return mdp


@contextmanager
def _users_code(failure: str, fix: str) -> Iterator[None]:
    """Turn whatever an environment raises into one line, and keep its warnings off that line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except QloomError:
        raise
    except Exception as error:
        raise QloomError(
            f"{failure} ({type(error).__name__}: {str(error)[:200]}); {fix}"
        ) from error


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

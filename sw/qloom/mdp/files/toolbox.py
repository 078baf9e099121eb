"""An MDP from the arrays P and R, as the MDP toolboxes lay them out.

In the name of a layout, A is the action, S the state and N the next state. Python's toolbox has
ASN, MATLAB's SNA or a cell for each action, and QuantEcon SAN.
"""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from qloom.errors import QloomError
from qloom.mdp.files.arrays import Variables
from qloom.mdp.files.options import Reading
from qloom.mdp.mdp import DEFAULT_GAMMA, MDP, check_size
from qloom_model.state import Array

NAMES = {
    "P": r"p|t|probs?|probabilit(y|ies)|transitions?(probs?|probabilities|matrix|matrices)?",
    "R": r"r|rewards?(matrix)?",
    "discount": r"gamma|beta|discount(factor)?",
}
_LAYOUTS = "ASN", "SNA", "SAN"


def find(variables: Variables) -> dict[str, str]:
    """The names of P, R and the discount, or nothing. QuantEcon calls its P by the name Q."""
    found = variables.find(NAMES)
    if "R" in found and "P" not in found and "Q" in variables.names:
        shape = np.shape(variables.get("Q"))
        if len(shape) == 3 and (shape[0], shape[:2]) == (
            shape[2],
            np.shape(variables.get(found["R"])),
        ):
            found["P"] = "Q"
    return found if {"P", "R"} <= found.keys() else {}


def read(path: Path, reading: Reading) -> MDP:
    """A state lacks an action whose row of P is zero, or whose reward is −inf."""
    variables = Variables(path)
    found = find(variables)
    if not found:
        held = ", ".join(variables.names[:8]) or "nothing"
        raise QloomError(f"{path} holds {held}; an MDP needs the arrays P and R in an .npz or .mat")
    chances, rewards = variables.get(found["P"]), variables.get(found["R"])
    layout = "SNA"
    if not isinstance(chances, list):
        chances = np.atleast_3d(chances)  # MATLAB drops the axis of a single action
        layout = _layout(path, chances, reading.axes or {"Q": "SAN"}.get(found["P"]))
        chances = _by_action(chances, layout)
    states, actions = chances[0].shape[0] if len(chances) else 0, len(chances)
    check_size(str(path), states, actions)
    if not states or any(matrix.shape != (states, states) for matrix in chances):
        raise QloomError(f"{path}: P needs a square matrix of one size for each action; correct it")

    blocks = []
    for action, (matrix, paid) in enumerate(
        zip(chances, _rewards(path, rewards, states, actions, layout), strict=True)
    ):
        listed = sparse.coo_array(matrix)
        state, after = listed.coords
        reward = paid[state] if paid.ndim == 1 else paid[state, after]
        if listed.nnz:
            block = np.column_stack(
                [state, 0 * state + action, after, listed.data, reward, 0 * state]
            )
            blocks.append(block[~np.isin(state, state[reward == -np.inf])])
    rows = np.concatenate([np.zeros((0, 6)), *blocks])
    return MDP.from_outcomes(str(path), states, actions, rows, None, _gamma(variables, found))


def _by_action(array: Array, layout: str) -> Array:
    return array.transpose([layout.index(axis) for axis in "ASN"])


def _layout(path: Path, chances: Array, given: str | None) -> str:
    """The one layout that the shape allows, or failing that the sums."""

    def square(layout: str) -> bool:
        return bool(chances.shape[layout.index("S")] == chances.shape[layout.index("N")])

    def stochastic(layout: str) -> bool:
        sums = chances.sum(axis=layout.index("N"))
        return bool(((sums == 0) | (np.abs(sums - 1) <= 0.05)).all())

    layouts = [one for one in ([given] if given else _LAYOUTS) if chances.ndim == 3 and square(one)]
    if not layouts:
        wanted = f"the axes {given}" if given else "an axis for the action and two for the states"
        raise QloomError(f"{path}: P has the shape {chances.shape}; give it {wanted}")
    if len(layouts) > 1 and chances.size > 1:
        layouts = [one for one in layouts if stochastic(one)] or layouts
        if len(layouts) > 1:
            raise QloomError(
                f"{path}: P has as many states as actions, so its axes could be in several orders; "
                f"give --axes {' or '.join(layouts)} (Action, State, Next state)"
            )
    return layouts[0]


def _rewards(path: Path, rewards: Any, states: int, actions: int, layout: str) -> list[Any]:
    """For each action, the rewards by state or by state and next state."""
    if isinstance(rewards, list):
        if len(rewards) == actions and all(one.shape == (states, states) for one in rewards):
            return [sparse.csr_array(one) for one in rewards]
        if len(rewards) != 1 or rewards[0].shape != (states, actions):
            raise QloomError(f"{path}: R's matrices do not match P's; correct it")
        rewards = sparse.coo_array(rewards[0]).toarray()
    if rewards.shape == (states, actions):
        return list(rewards.T)
    if rewards.shape == (actions, states):
        return list(rewards)
    if rewards.size == states == max(rewards.shape, default=1):
        return [rewards.ravel()] * actions
    if rewards.ndim in (2, 3):
        by_action = _by_action(np.atleast_3d(rewards), layout)
        if by_action.shape == (actions, states, states):
            return list(by_action)
    raise QloomError(
        f"{path}: R has the shape {rewards.shape}; give it P's, ({states}, {actions}) or "
        f"({states},)"
    )


def _gamma(variables: Variables, found: dict[str, str]) -> float:
    if "discount" not in found:
        return DEFAULT_GAMMA
    gamma = variables.get(found["discount"])
    if isinstance(gamma, list) or gamma.size != 1 or not 0 <= gamma.item() <= 1:
        raise QloomError(f"{variables.path}: {found['discount']} is no discount; give 0 to 1")
    return float(gamma.item())

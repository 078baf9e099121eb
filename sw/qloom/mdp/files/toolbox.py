"""An MDP from the arrays P and R, and whatever else their file says of the problem."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from qloom.mdp.files.arrays import Variables
from qloom.mdp.files.matrices import Transitions
from qloom.mdp.files.options import Reading
from qloom.mdp.mdp import DEFAULT_GAMMA, MDP
from qloom.mdp.outcomes import Outcomes
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

_NEEDED = {
    "P": r"p|t|probs?|probabilit(y|ies)|trans(itions?)?(probs?|probabilities|matrix|matrices)?",
    "R": r"r|rewards?(matrix)?",
    "cost": r"c|costs?(matrix)?",
    "s_indices": r"s(tate)?indices",
    "a_indices": r"a(ction)?indices",
}
_OPTIONAL = {
    "discount": r"gamma|beta|discount(factor)?",
    "start": r"(d|p|mu|rho|nu|s)0|isd"
    r"|(start|starting|init|initial)(states?|s)?(dist|distrib|distribution|probs?|probabilities)?",
    "terminal": r"(is)?(terminals?|terminated|dones?|final|absorbing|goals?)(states?|mask|flags?)?",
    "allowed": r"actions?masks?|(allowed|legal|valid|feasible|available)(actions?)?(mask)?",
    "horizon": r"horizon|timelimit|max(episode)?steps",
}


def find(variables: Variables) -> dict[str, str]:
    """The variable that plays each part, or nothing if the file holds no MDP."""
    found = variables.find(_NEEDED)
    paid, by_pair = found.get("R", found.get("cost")), {"s_indices", "a_indices"} <= found.keys()
    if paid and "P" not in found and "Q" in variables.names:  # as QuantEcon calls it
        shape = () if by_pair else np.shape(variables.get("Q"))
        if by_pair or (len(shape) == 3 and shape == (*np.shape(variables.get(paid)), shape[0])):
            found["P"] = "Q"
    if "R" in found and found.get("cost", "").lower() == "c":
        del found["cost"]  # beside the rewards, one letter could be anything
    found = {part: name for part, name in found.items() if by_pair or "indices" not in part}
    return found | variables.find(_OPTIONAL) if paid and "P" in found else {}


def read(path: Path, reading: Reading) -> MDP:
    """A state lacks an action whose row of P is zero, and a reward of −inf forbids one."""
    variables = Variables(path)
    if not (found := find(variables)):
        held = ", ".join(variables.names[:8]) or "nothing"
        raise QloomError(f"{path} holds {held}; an MDP needs the arrays P and R in an .npz or .mat")
    if {"R", "cost"} <= found.keys():
        raise QloomError(
            f"{path} holds both {found['R']} and {found['cost']}, and qloom maximises one reward; "
            f"save R alone, as {found['R']} - {found['cost']} if that is meant"
        )
    file = _File(variables, found)
    transitions = file.transitions(reading.axes)
    outcomes, start = file.outcomes(transitions)
    gamma = file.number("discount", 0, 1)
    mdp = MDP.from_outcomes(
        str(path),
        transitions.states,
        transitions.actions,
        outcomes,
        file.states("start", transitions.states) if "start" in found else start,
        DEFAULT_GAMMA if gamma is None else gamma,
    )
    horizon = file.number("horizon", 1, np.inf)
    ignored = tuple(name for name in variables.names if name not in found.values())
    limit = None if horizon in (None, np.inf) else int(horizon or 0)
    return replace(mdp, ignored=ignored, time_limit=limit)


@dataclass(frozen=True)
class _File:
    """A file's variables, by the part that each plays."""

    variables: Variables
    names: dict[str, str]

    def transitions(self, axes: str | None) -> Transitions:
        path, array = self.variables.path, self._get("P")
        by_pair = "s_indices" in self.names
        if axes and (by_pair or isinstance(array, list)):
            self._refuse("P", "has no axes to put in order; leave out --axes")
        if by_pair:
            return Transitions.of_pairs(
                path, array, *map(self._indices, ("s_indices", "a_indices"))
            )
        return Transitions.of_matrices(path, array, axes or {"Q": "SAN"}.get(self.names["P"]))

    def outcomes(self, transitions: Transitions) -> tuple[Outcomes, Array | None]:
        """Also the states to start in, if the file marks some as terminal."""
        part = "R" if "R" in self.names else "cost"
        paid, start = self._get(part), None
        reward = transitions.spread(self.names[part], paid)
        if part == "cost":
            reward = 0.0 - reward
        pair, after, probability = transitions.pair, transitions.next_state, transitions.probability
        probability[reward == -np.inf] = 1  # whatever its author filled a forbidden row with
        terminated, kept = np.zeros(len(pair), bool), probability != 0
        if "allowed" in self.names:
            kept &= transitions.spread(self.names["allowed"], self._get("allowed")) != 0
        if "terminal" in self.names:
            flags, state = self._get("terminal"), pair // transitions.actions
            if isinstance(flags, list) or (
                flags.squeeze().ndim > 1 and flags.size != transitions.states
            ):
                terminated = transitions.spread(self.names["terminal"], flags) != 0
            else:
                terminal = self.states("terminal", transitions.states) > 0
                last = terminal[state]
                start = 1.0 * (np.bincount(state[kept & ~last], minlength=len(terminal)) > 0)
                if transitions.by_state(paid):  # a terminal state then pays its own reward, once
                    terminated, kept = last, kept | last
                    probability[last] = 1 / np.bincount(pair)[pair[last]]
                else:
                    terminated, kept = terminal[after], kept & ~last
        return Outcomes(pair, after, probability, reward, terminated).where(kept), start

    def states(self, part: str, count: int) -> Array:
        """A weight for each state, from such weights or flags, or from a list of states."""
        given = np.ravel(self._get(part))
        every_index = count > 2 and np.array_equal(given - given.min(initial=1), np.arange(count))
        if len(given) == count > 1 and not every_index:
            return given
        if len(given) == 2 and not self.names[part].endswith("s"):
            self._refuse(
                part, "could be two states or a row and a column; give a flag for each state"
            )
        indices = self._indices(part)
        if indices.max(initial=0) >= count:
            self._refuse(part, f"names a state past the last of {count}; correct it")
        return np.isin(np.arange(count), indices) * 1.0

    def number(self, part: str, low: float, high: float) -> float | None:
        if part not in self.names:
            return None
        value = self._get(part)
        if isinstance(value, list) or value.size != 1 or not low <= value.item() <= high:
            self._refuse(part, f"is no {part}; give one number from {low} to {high}")
        return float(value.item())

    def _indices(self, part: str) -> Array:
        first, given = int(self.variables.matlab), np.ravel(self._get(part))
        if not ((given >= first) & (given < 2**31) & (given % 1 == 0)).all():
            self._refuse(part, f"is no list of indices; give whole numbers that count from {first}")
        return given.astype(np.int64) - first

    def _get(self, part: str) -> Any:
        return self.variables.get(self.names[part])

    def _refuse(self, part: str, fault: str) -> NoReturn:
        raise QloomError(f"{self.variables.path}: {self.names[part]} {fault}")

"""Check a problem's outcomes and put them in order, before they become an MDP."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from qloom_model.arrays import Array

# Given which outcomes are wrong, and a sentence with {} for their state and action.
Refuse: TypeAlias = Callable[[Array, str], None]
_MAX_REWARD = 1e100  # so that its square is still finite
_ROUNDING = 1e-3, 0.05  # the least and the most that probabilities may sum away from 1


class Outcomes(NamedTuple):
    """One array for each column. A pair is state · actions + action."""

    pair: Array
    next_state: Array
    probability: Array
    reward: Array  # −inf forbids the pair
    terminated: Array

    def where(self, kept: Array) -> "Outcomes":
        """Those that a mask keeps, with no copy if it keeps all."""
        return self if kept.all() else Outcomes(*(column[kept] for column in self))


def forbidden_pairs(listed: Outcomes, pairs: int) -> Array:
    """(pairs,): whether a pair can give a reward of −inf."""
    ruinous = (listed.reward == -np.inf) & (listed.probability > 0)
    return np.bincount(listed.pair[ruinous], minlength=pairs) > 0


def normalise(listed: Outcomes, forbidden: Array, refuse: Refuse) -> None:
    """Check the numbers, and scale each pair's probabilities in place so that they sum to 1."""
    pair, _, probability, reward, _ = listed
    for bad, fault in [
        (
            ~np.isfinite(probability) | ~(reward < np.inf),
            "holds a value that is not a finite number",
        ),
        ((np.abs(reward) > _MAX_REWARD) & (reward != -np.inf), "has a reward beyond 1e+100"),
        (probability < 0, "has a negative probability"),
    ]:
        refuse(bad, f"an outcome of {{}} {fault}; correct it")

    total = np.bincount(pair, probability, len(forbidden))
    total[forbidden] = 1
    suspect = (np.abs(total - 1) > _ROUNDING[0])[pair]
    # Probabilities written to two or three places may each be half a unit of the last one out.
    own, written = pair[suspect], probability[suspect]
    allowance, count = np.full(len(total), _ROUNDING[0]), np.bincount(own, minlength=len(total))
    for places in 3, 2:
        rounded = np.bincount(own, np.abs(written.round(places) - written) > 1e-7, len(total)) == 0
        allowance[rounded] = np.clip(count[rounded] * 0.50001 / 10**places, *_ROUNDING)
    off = (np.abs(total - 1) > allowance)[pair]
    found = total[pair[off.argmax()]]
    refuse(off, f"the probabilities of {{}} sum to {found:g}; make them sum to 1")
    probability /= total[pair]


def merged(listed: Outcomes, states: int) -> Outcomes:
    """Sorted by pair, next state, termination and reward, with repeated outcomes added up."""
    key, reward = (listed.pair * states + listed.next_state) << 1 | listed.terminated, listed.reward
    order = np.argsort(key, kind="stable")
    # Sorting by reward too is slow, so only outcomes that agree in all else have it done.
    same = np.diff(key[order]) == 0
    tied = np.r_[same, False] | np.r_[False, same]
    order[tied] = order[tied][np.lexsort((reward[order[tied]], key[order[tied]]))]
    first = np.flatnonzero(np.r_[True, ~same | (np.diff(reward[order]) != 0)])
    distinct = Outcomes(*(column[order[first]] for column in listed))
    return distinct._replace(probability=np.add.reduceat(listed.probability[order], first))


def doomed_states(listed: Outcomes, offered: Array, forbidden: Array) -> Array:
    """(states,): whether every action is forbidden, or risks a state in which every action is.

    `offered` and `forbidden` are (states, actions). Actions that take that risk join `forbidden`.
    """
    states, actions = offered.shape
    doomed = np.asarray(forbidden.any(axis=1) & ~(offered & ~forbidden).any(axis=1))
    if not doomed.any():
        return doomed
    on = listed.where(~listed.terminated)
    entries = np.ones(len(on.pair), bool), (on.next_state, on.pair)
    leading_to: Any = sparse.csr_array(entries, shape=(states, offered.size))
    newly = np.flatnonzero(doomed)
    while len(newly):
        risky = leading_to[newly].indices
        forbidden.flat[risky] = True
        touched = np.unique(risky // actions)
        newly = touched[~doomed[touched] & ~(offered[touched] & ~forbidden[touched]).any(axis=1)]
        doomed[newly] = True
    return doomed


def absorbing_states(listed: Outcomes, states: int, actions: int) -> Array:
    """(states,): whether every action only stays in the state and pays nothing."""
    state, acts, lively = listed.pair // actions, np.zeros(states, bool), np.zeros(states, bool)
    acts[state] = True
    lively[state[(listed.next_state != state) | (listed.reward != 0)]] = True
    return acts & ~lively

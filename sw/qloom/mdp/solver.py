"""Exact values: policy evaluation by a linear solve, and policy iteration on top of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from qloom.errors import QloomError
from qloom.mdp.mdp import MDP, reached
from qloom_model.state import Array

_DENSE_CELLS = 1 << 20
_DENSE_STATES = 100  # up to here a dense solve is the fastest
_DIRECT_STATES = 2000  # up to here even a factorisation that fills in is quick
_LOOKAHEAD = 30  # value sweeps between two evaluations, which save most evaluations
_NEARLY_ONE = 1 - 1e-9
_TIE = 1e-12  # relative: actions this close are equally good


@dataclass(frozen=True)
class Solution:
    """The optimum of a problem."""

    gamma: float
    values: Array  # (states,), NaN at γ = 1 for an unreachable state with no bounded value
    q: Array  # (states, actions), −inf for a missing action
    policy: Array  # (states,)
    optimal_value: float  # from the start distribution


def solve(mdp: MDP, gamma: float | None = None) -> Solution:
    """The optimal values and policy, at the problem's own discount unless one is given."""
    gamma = mdp.gamma if gamma is None else gamma
    # At γ = 1 a policy that never ends has no finite value, or ties with one that does. Just
    # below 1 neither happens, and the best policy there is also best at 1.
    discount = min(gamma, _NEARLY_ONE)
    states = np.arange(mdp.states)
    policy = _backup(mdp, discount, np.zeros(mdp.states)).argmax(axis=1)
    seen = set()
    while policy.tobytes() not in seen:
        seen.add(policy.tobytes())
        values = evaluate(mdp, policy, discount)
        best = _best(_backup(mdp, discount, values))
        if best[states, policy].all():
            policy = best.argmax(axis=1) if gamma < 1 else policy
            break
        for _ in range(_LOOKAHEAD):
            values = improved(mdp, discount, values)
        q = _backup(mdp, discount, values)
        policy = np.where(_best(q)[states, policy], policy, q.argmax(axis=1))

    values = evaluate(mdp, policy, gamma)
    if (unbounded := np.isnan(values) & mdp.reachable).any():
        raise QloomError(
            f"{mdp.name}: at gamma = 1 the return from state {unbounded.argmax()} "
            "has no bound; give a gamma below 1"
        )
    return Solution(gamma, values, _backup(mdp, gamma, values), policy, from_start(mdp, values))


def evaluate(mdp: MDP, policy: Array, gamma: float) -> Array:
    """Each state's value under a policy. At γ = 1 it is NaN where rewards may never stop."""
    pairs = np.arange(mdp.states) * mdp.actions + policy
    reward = mdp.mean_reward.ravel()[pairs]
    if gamma < 1:
        # A sweep evaluates many policies, and picking sparse rows costs more than a small solve.
        small = mdp.states <= _DENSE_STATES and mdp.states**2 * mdp.actions <= _DENSE_CELLS
        return fixed_point(gamma * (mdp.dense_onward if small else mdp.onward)[pairs], reward)

    onward = mdp.onward[pairs]
    _, component = csgraph.connected_components(onward, connection="strong")
    source, target = onward.nonzero()
    leaves = mdp.by_pair(mdp.terminated).ravel()[pairs] > 0
    leaves[source[component[source] != component[target]]] = True
    trapped = ~np.isin(component, component[leaves])
    values = fixed_point(sparse.diags_array(1.0 - trapped) @ onward, reward)
    values[reached(onward.T, trapped & (reward != 0))] = np.nan
    return values


def improved(mdp: MDP, gamma: float, values: Array) -> Array:
    """One sweep of value iteration."""
    return np.asarray(np.nan_to_num(_backup(mdp, gamma, values).max(axis=1), neginf=0))


def from_start(mdp: MDP, values: Array) -> float:
    """The mean of `values` over the start distribution."""
    starts = mdp.start > 0
    return float(mdp.start[starts] @ values[starts])


def _backup(mdp: MDP, gamma: float, values: Array) -> Array:
    return np.where(mdp.allowed, mdp.mean_reward + gamma * mdp.expected(values), -np.inf)


def _best(q: Array) -> Array:
    top = q.max(axis=1, keepdims=True)
    return np.asarray(q >= top - _TIE * np.abs(top))


def fixed_point(onward: Any, reward: Array) -> Array:
    """Solve v = reward + onward · v."""
    size = len(reward)
    if size <= _DENSE_STATES:
        return np.linalg.solve(np.eye(size) - onward, reward)
    system = sparse.eye_array(size, format="csr") - onward
    if size > _DIRECT_STATES:
        # Chains that mix fast fill a factorisation in but converge in a few iterations. Those
        # that mix slowly, such as grids, do the opposite.
        values, status = linalg.bicgstab(system, reward, rtol=1e-13, maxiter=150)
        if status < 0:  # it broke down, as it does for the visits from a uniform start
            values, _ = linalg.lgmres(system, reward, rtol=1e-13, maxiter=20)
        scale = max(np.abs(reward).max(), 1e-2 * np.abs(values).max())
        if np.abs(system @ values - reward).max() <= 1e-11 * scale:
            return np.asarray(values)
    return np.asarray(linalg.spsolve(system, reward))

"""The settings that follow from the problem. None depends on the seed or on how a run turns out."""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from qloom.hw.parameters import Parameters
from qloom.mdp import solver
from qloom.mdp.mdp import MDP
from qloom.mdp.solver import Solution
from qloom.tabular.settings import MAX_COUNT, MAX_PERIOD, Settings
from qloom_model.state import Array

_FEWEST_UPDATES, _UPDATES_A_PAIR = 4_000_000, 4000
_MOST_FOR_NOISE = 256_000_000
_LOSS = 0.002  # of the optimal value, that noise may be expected to cost
_LAST_EPSILON = 0.25


def resolve(mdp: MDP, settings: Settings, optimum: Solution) -> Settings:
    """The settings with every None filled in, but for the unit of length that is not in use."""
    pairs = mdp.states * mdp.actions
    usual = min(max(_FEWEST_UPDATES, _UPDATES_A_PAIR * pairs), MAX_COUNT)
    updates = None if settings.episodes else settings.updates or _length(mdp, optimum, usual)
    # A longer run only averages more samples if its α also ends lower.
    last_alpha = 2**-12 / float(np.clip((updates or usual) / usual, 1, 8))
    return replace(
        settings,
        updates=updates,
        gamma=optimum.gamma,
        alpha=settings.alpha or (0.5, last_alpha),
        target_period=settings.target_period or min(4 * pairs, MAX_PERIOD),
        q_bits=settings.q_bits or _q_bits(mdp, optimum),
    )


def _q_bits(mdp: MDP, optimum: Solution) -> int:
    """Wider where the start's value is so small that rounding would blur its actions."""
    largest = max(np.abs(optimum.q[mdp.allowed]).max(), np.abs(mdp.reward).max())
    return 32 if 0 < abs(optimum.optimal_value) < largest / 256 else Parameters.q_bits


def _length(mdp: MDP, optimum: Solution, updates: int) -> int:
    """Double the length until sampling noise should no longer hide the best actions.

    A cell's estimate is taken as normal, with the variance of its target over its number of
    visits. Mistaking an action for the best costs their gap, each time that the state is met.
    Errors also build up along an episode, so the samples count for less, by (horizon / 10)².
    """
    target = mdp.reward + optimum.gamma * np.where(
        mdp.terminated, 0, optimum.values[mdp.next_state]
    )
    variance = mdp.by_pair(mdp.probability * (target - optimum.q.ravel()[mdp.pair]) ** 2)
    best = np.eye(mdp.actions)[optimum.policy] * mdp.allowed
    tried = mdp.allowed * _LAST_EPSILON / mdp.actions
    behaviour = tried + best * (1 - tried.sum(axis=1, keepdims=True))

    met = _visits(mdp, best, mdp.start, min(optimum.gamma, 0.999))
    trained = _visits(mdp, behaviour, mdp.reachable.astype(float), 0.99)
    share = np.maximum(behaviour * (trained / trained.sum())[:, None], 1e-30)
    spread = variance / share * max(1, met.sum() / 10) ** 2
    spread += (spread * best).sum(axis=1, keepdims=True)
    gap = np.where(mdp.allowed, np.maximum(optimum.values[:, None] - optimum.q, 0), 0)

    while 2 * updates <= _MOST_FOR_NOISE:
        mistaken = special.ndtr(-gap / np.sqrt(spread / updates + np.finfo(float).tiny))
        if met @ (gap * mistaken).sum(axis=1) <= _LOSS * abs(optimum.optimal_value):
            break
        updates *= 2
    return updates


def _visits(mdp: MDP, policy: Array, start: Array, discount: float) -> Array:
    """(states,): discounted visits in an episode, under probabilities (states, actions)."""
    pairs = np.arange(policy.size)
    chain = sparse.csr_array((policy.ravel(), (pairs // mdp.actions, pairs))) @ mdp.onward
    return solver.fixed_point(discount * chain.T.tocsr(), start)

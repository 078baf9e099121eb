"""The settings that follow from the problem. None depends on the seed or on how a run turns out."""

from dataclasses import replace

import numpy as np
from scipy import special

from qloom.hw.parameters import Parameters
from qloom.mdp import solver
from qloom.mdp.linear import fixed_point
from qloom.mdp.mdp import DEFAULT_GAMMA, MDP
from qloom.mdp.solver import Solution
from qloom.tabular import exploring
from qloom.tabular.settings import MAX_COUNT, MAX_PERIOD, MAX_STEPS, Settings
from qloom_model.arrays import Array

EPSILON, STEP_LIMIT = (1.0, 0.25), 100

_FEWEST_UPDATES, _UPDATES_A_PAIR, _LONGEST = 4_000_000, 4000, 256_000_000
_LOSS = 0.002  # of the optimal value, that noise or slowness may be expected to cost
_LAST_EPSILON = EPSILON[1]
_MEAN_ALPHA = 0.06  # over a default run
_E_FOLDS = 8  # of α over a default run; a cell remembers about one of them
_STEPS, _STEPS_A_PAIR, ENDLESS_EPISODE = (1_000_000, 5_000_000), 400, 1000
# An on-policy rule's values depend on ε, and would lag behind a falling one once α is small. So its
# ε is low and constant, and its run is longer to try every action often enough.
_ON_POLICY_EPSILON, _ON_POLICY_LENGTH = 0.05, 4
_STEPPED_ALPHA, _STEPPED_EPSILON = (0.5, 0.01), (0.5, 0.02)


def resolve(mdp: MDP, settings: Settings, optimum: Solution) -> Settings:
    """The settings with every None filled in, but for `actors` and the unused unit of length."""
    pairs = mdp.states * mdp.actions
    given = settings.episodes or settings.updates
    informed = replace(
        settings,
        updates=settings.updates if given else _length(mdp, optimum, settings.on_policy),
        gamma=optimum.gamma,
        q_bits=settings.q_bits or _q_bits(mdp, optimum),
    )
    return by_size(pairs, informed)


def by_size(pairs: int, settings: Settings) -> Settings:
    """The same for a problem of which only the number of state-action pairs is known."""
    usual = _usual_length(pairs)
    updates = None if settings.episodes else settings.updates or usual
    epsilon = _ON_POLICY_EPSILON if settings.on_policy else EPSILON
    return replace(
        settings,
        updates=updates,
        gamma=DEFAULT_GAMMA if settings.gamma is None else settings.gamma,
        alpha=settings.alpha or (0.5, _last_alpha((updates or usual) / usual)),
        epsilon=epsilon if settings.epsilon is None else settings.epsilon,
        step_limit=settings.step_limit or STEP_LIMIT,
        target_period=settings.target_period or min(4 * pairs, MAX_PERIOD),
        q_bits=settings.q_bits or Parameters.q_bits,
    )


def for_stepping(pairs: int, time_limit: int | None, settings: Settings) -> Settings:
    """The same for an environment in Python, whose steps are dear and which has one start."""
    length = int(np.clip(_STEPS_A_PAIR * pairs, *_STEPS))
    given = replace(
        settings,
        updates=settings.updates or (None if settings.episodes else length),
        alpha=settings.alpha or _STEPPED_ALPHA,
        epsilon=_STEPPED_EPSILON if settings.epsilon is None else settings.epsilon,
        exploring_starts=False,
        step_limit=settings.step_limit or min(time_limit or ENDLESS_EPISODE, MAX_STEPS),
        q_bits=settings.q_bits or 32,
    )
    return by_size(pairs, given)


def _usual_length(pairs: int) -> int:
    return min(max(_FEWEST_UPDATES, _UPDATES_A_PAIR * pairs), MAX_COUNT)


def _last_alpha(extension: float) -> float:
    """A longer run only averages more samples if its α also ends lower."""
    return 2**-12 / float(np.clip(extension, 1, 16))


def _q_bits(mdp: MDP, optimum: Solution) -> int:
    """Wider where the start's value is so small that rounding would blur its actions."""
    largest = max(np.nanmax(np.abs(optimum.q[mdp.allowed])), np.abs(mdp.reward).max())
    return 32 if 0 < abs(optimum.optimal_value) < largest / 256 else Parameters.q_bits


def _length(mdp: MDP, optimum: Solution, on_policy: bool) -> int:
    """Double the length until values have time to spread, and noise hides no better action."""
    usual = _usual_length(mdp.states * mdp.actions)
    longest = min(max(_LONGEST, 16 * usual), MAX_COUNT)
    forecast = _Forecast(mdp, optimum)
    updates = min(_ON_POLICY_LENGTH * usual, MAX_COUNT) if on_policy else usual
    while 2 * updates <= longest and (
        updates < forecast.updates_to_spread
        or forecast.noise_loss(updates, _last_alpha(updates / usual)) > forecast.tolerance
    ):
        updates *= 2
    return updates


class _Forecast:
    """A rough account of a default run, from the exact solution."""

    def __init__(self, mdp: MDP, optimum: Solution) -> None:
        values, q = np.nan_to_num(optimum.values, neginf=0), np.nan_to_num(optimum.q, neginf=0)
        self.tolerance = _LOSS * abs(optimum.optimal_value)
        self._gap = np.maximum(values[:, None] - q, 0) * mdp.allowed
        target = mdp.reward + optimum.gamma * np.where(mdp.terminated, 0, values[mdp.next_state])
        self._variance = mdp.by_pair(mdp.probability * (target - q.ravel()[mdp.pair]) ** 2)

        self._best = np.eye(mdp.actions)[optimum.policy] * mdp.allowed
        self._met = _visits(mdp, self._best, mdp.start, min(optimum.gamma, 0.999))
        late = _shares(mdp, exploring.probabilities(mdp, optimum.policy, _LAST_EPSILON))
        # Errors build up along an episode. And an action that looks worse than it is gets only
        # the visits that exploration gives it.
        explored = late.sum(axis=1, keepdims=True) * _LAST_EPSILON / mdp.actions
        self._scarcity = np.maximum((self._met.sum() / 10) ** 2 / late, _E_FOLDS / explored)

        # One sweep of value iteration takes as long as it takes α to sum to 1 in a cell on the way.
        early = _shares(mdp, mdp.allowed / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1))
        between_visits = np.average((self._best / early).sum(axis=1), weights=self._met)
        self.updates_to_spread = 2 * self._sweeps(mdp, optimum) * between_visits / _MEAN_ALPHA

    def noise_loss(self, updates: int, last_alpha: float) -> float:
        """The value lost to mistaking one action for another, if estimates are normal."""
        spread = self._variance * (self._scarcity / updates + last_alpha / 2)
        spread += (spread * self._best).sum(axis=1, keepdims=True)
        mistaken = special.ndtr(-self._gap / np.sqrt(spread + np.finfo(float).tiny))
        return float(self._met @ (self._gap * mistaken).sum(axis=1))

    def _sweeps(self, mdp: MDP, optimum: Solution) -> int:
        """Of value iteration from zero, until the start's value is right."""
        values, most = np.zeros(mdp.states), 5000
        for sweep in range(most):
            if abs(solver.from_start(mdp, values) - optimum.optimal_value) <= self.tolerance:
                return sweep
            values = solver.improved(mdp, optimum.gamma, values)
        return most


def _shares(mdp: MDP, policy: Array) -> Array:
    """(states, actions): each pair's share of the updates, with exploring starts."""
    visits = _visits(mdp, policy, mdp.reachable.astype(float), 0.99)
    return np.asarray(np.maximum(policy * (visits / visits.sum())[:, None], 1e-30))


def _visits(mdp: MDP, policy: Array, start: Array, discount: float) -> Array:
    """(states,): discounted visits in an episode, under probabilities (states, actions)."""
    visits = fixed_point(discount * exploring.chain(mdp, policy).T.tocsr(), start)
    return np.maximum(visits, 0) * mdp.reachable

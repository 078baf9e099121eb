"""Check a transition table against the environment that claims it.

A wrapper, or `step` itself, can change rewards, observations or dynamics and leave `P` as it was.
A random walk would miss the rare steps that matter most, such as the one onto the goal, so this
walk uses the table to steer towards the pairs that it has tried least.
"""

import math
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike
from scipy import special

from qloom.errors import QloomError
from qloom.mdp.mdp import MDP
from qloom_model.state import Array

_STEPS_A_PAIR, _FEWEST_STEPS, _MOST_STEPS = 6, 10_000, 200_000
_PLANS = 60  # times that the walk plans afresh
_CHANCE = 1e-10  # a count is wrong if a true table would give it more rarely than this


class Probe:
    """An environment with states and actions counted from zero, and a fixed seed."""

    def __init__(
        self, env: gymnasium.Env[Any, Any], name: str, states: Discrete[Any], actions: Discrete[Any]
    ) -> None:
        self.env, self.name = env, name
        self._states = range(int(states.start), int(states.start + states.n))
        self._first_action = int(actions.start)
        env.reset(seed=0)

    def reset(self) -> int:
        return self._index(self.env.reset()[0])

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        state, reward, terminated, truncated, _ = self.env.step(action + self._first_action)
        return self._index(state), float(reward), bool(terminated), bool(truncated)

    def refuse(self, evidence: str) -> NoReturn:
        raise QloomError(
            f"{self.name} does not follow its table P: {evidence}; remove the wrapper or option "
            "that changes its steps, or correct P"
        )

    def _index(self, observation: Any) -> int:
        if int(observation) not in self._states:
            self.refuse(f"it gave the observation {observation}, outside its space")
        return int(observation) - self._states.start


def unlikely(hits: Array, trials: ArrayLike, probability: Array) -> Array:
    """Whether each count of hits lies too far into either tail of its binomial distribution."""
    share = np.clip(probability, 0, 1)
    tails = special.bdtr(hits, trials, share), special.bdtrc(hits - 1, trials, share)
    return np.asarray(np.minimum(*tails) < _CHANCE)


def check_table(probe: Probe, mdp: MDP) -> None:
    """Raise unless every step taken is in the table, and about as often as the table says."""
    hits = _walk(probe, mdp)
    trials = mdp.by_pair(hits).ravel()[mdp.pair].astype(np.int64)
    if (wrong := unlikely(hits, trials, mdp.probability)).any():
        at = wrong.argmax()
        state, action = divmod(mdp.pair[at], mdp.actions)
        probe.refuse(
            f"state {state}, action {action} led to state {mdp.next_state[at]} in {hits[at]} of "
            f"{trials[at]} steps, not with probability {mdp.probability[at]:.3g}"
        )
    # A large table gets few trials a pair, so also pool the outcomes of like probability.
    _, group = np.unique(mdp.probability.round(2), return_inverse=True)
    got, tried, due = (np.bincount(group, x) for x in (hits, trials, trials * mdp.probability))
    share = due / np.maximum(tried, 1)
    if (wrong := unlikely(got, tried.astype(np.int64), share)).any():
        at = wrong.argmax()
        probe.refuse(
            f"outcomes of probability {share[at]:.3g} came {got[at]:.0f} times in {tried[at]:.0f}"
        )


def _walk(probe: Probe, mdp: MDP) -> Array:
    """Count how often each outcome happens."""
    first = np.searchsorted(mdp.pair, np.arange(mdp.states * mdp.actions + 1)).tolist()
    listed: list[tuple[int, float, bool]] = list(
        zip(mdp.next_state.tolist(), mdp.reward.tolist(), mdp.terminated.tolist(), strict=True)
    )
    dead_end = (np.bincount(mdp.pair // mdp.actions, minlength=mdp.states) == 0).tolist()
    steps = np.clip(_STEPS_A_PAIR * mdp.allowed[mdp.reachable].sum(), _FEWEST_STEPS, _MOST_STEPS)
    hits = np.zeros(len(mdp.pair), np.int64)
    novelty = np.where(mdp.allowed, 1.0, -np.inf)
    values = np.zeros(mdp.states)
    for _ in range(_PLANS):
        for _ in range(20):
            ahead = 0.97 * mdp.expected(values)
            values = np.maximum(novelty, np.where(mdp.allowed, ahead, 0)).max(axis=1)
        state = probe.reset()
        for _ in range(steps // _PLANS):
            action = int((2 * novelty[state] + ahead[state]).argmax())
            after, reward, terminated, truncated = probe.step(action)
            terminated |= dead_end[after]
            pair = state * mdp.actions + action
            misses = {
                at: abs(listed[at][1] - reward)
                for at in range(first[pair], first[pair + 1])
                if listed[at][::2] == (after, terminated)
                and math.isclose(listed[at][1], reward, rel_tol=1e-6)
            }
            if not misses:
                probe.refuse(
                    f"state {state}, action {action} gave state {after}, reward {reward:g}, "
                    f"terminated={terminated}, which P does not list"
                )
            hits[min(misses, key=misses.__getitem__)] += 1
            novelty[state, action] /= 1 + novelty[state, action] * 4
            ahead[state, action] *= 0.9  # so that a stale plan cannot hold the walk in a loop
            state = probe.reset() if terminated or truncated else after
    return hits

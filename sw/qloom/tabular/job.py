"""Turn a problem and settings into what a backend loads."""

from collections.abc import Sequence

import numpy as np

from qloom.mdp.mdp import MDP
from qloom.tabular import alias
from qloom.tabular.formats import QFormat
from qloom.tabular.settings import Settings, ends
from qloom_model.schedule import GUARD_BITS
from qloom_model.state import (
    NO_LIMIT,
    ONE,
    RULES,
    Config,
    Job,
    Learner,
    Transfer,
    learner_dtype,
)

_SCHEDULE_STEPS = 256
_FINE = ONE << GUARD_BITS


def build(mdp: MDP, runs: Sequence[Settings], q_format: QFormat | None) -> Job:
    """A learner for each of `runs`, which differ only in seed, α, γ and ε. No format is float."""
    shared = config(mdp, runs[0])
    learners = np.zeros(len(runs), learner_dtype(np.int64 if q_format else np.float64))
    for learner, settings in zip(learners, runs, strict=True):
        assert settings.gamma is not None
        learner["gamma"] = round(settings.gamma * ONE) if q_format else settings.gamma * ONE
        words = np.random.SeedSequence(settings.seed).generate_state(2, np.uint64)
        learner["agent_rng"], learner["transfer_rng"] = np.maximum(words, 1).view(np.int64)
        _set_schedules(learner, settings, shared.schedule_period)
    # No episode acts in a state that has no action, but the core needs a row there all the same.
    allowed = mdp.allowed | ~mdp.allowed.any(axis=1, keepdims=True)
    return Job(shared, learners, allowed, _transfer(mdp, runs[0].exploring_starts, q_format))


def config(mdp: MDP, settings: Settings) -> Config:
    """The registers that learners must agree on to share a core."""
    assert settings.target_period
    assert settings.q_bits
    return Config(
        q_bits=settings.q_bits,
        rule=RULES.index(settings.rule),
        nearest=int(settings.rounding == "nearest"),
        by_episode=int(settings.episodes is not None),
        actions=mdp.actions,
        step_limit=settings.step_limit,
        target_period=settings.target_period,
        schedule_period=max(1, _length(settings) // _SCHEDULE_STEPS),
        update_limit=settings.updates or NO_LIMIT,
        episode_limit=settings.episodes or NO_LIMIT,
    )


def _length(settings: Settings) -> int:
    return settings.episodes or settings.updates or 0


def _set_schedules(learner: Learner, settings: Settings, period: int) -> None:
    """Reach the last α and ε for the run's last whole period."""
    assert settings.alpha
    steps = _length(settings) // period - 1
    (alpha, last_alpha), (epsilon, last_epsilon) = ends(settings.alpha), ends(settings.epsilon)
    # Half a unit in the guard bits makes dropping them round to nearest.
    half = 1 << (GUARD_BITS - 1)
    learner["alpha"] = round(alpha * _FINE) + half
    learner["epsilon"] = round(epsilon * _FINE) + half
    learner["countdown"], learner["steps_left"] = period, steps
    if steps:
        learner["alpha_decay"] = round((1 - (last_alpha / alpha) ** (1 / steps)) * ONE)
        learner["epsilon_step"] = round((epsilon - last_epsilon) / steps * _FINE)


def _transfer(mdp: MDP, exploring_starts: bool, q_format: QFormat | None) -> Transfer:
    reward = q_format.codes(mdp.reward) if q_format else mdp.reward
    spans, outcomes = alias.build(
        mdp.outcome_counts, mdp.probability, mdp.next_state << 1 | mdp.terminated, reward
    )

    weights = mdp.reachable / mdp.reachable.sum() if exploring_starts else mdp.start
    states = np.flatnonzero(weights)
    no_reward = np.zeros(len(states), reward.dtype)
    start_span, starts = alias.build(
        np.array([len(states)]), weights[states], states << 1, no_reward
    )
    return Transfer(spans.reshape(mdp.states, -1), outcomes, int(start_span[0]), starts)

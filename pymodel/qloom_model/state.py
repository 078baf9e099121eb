"""What the core holds: shared settings, each learner's registers, and the problem's tables.

Fields are named as in the register map.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Learner: TypeAlias = Any  # one record of `learner_dtype`
Value: TypeAlias = Any  # a Q value or a reward: an integer code, or a float in the reference

RULES = ("q", "target", "double")
Q, TARGET, DOUBLE = range(3)

FRACTION_BITS = 16  # of α, γ and ε
ONE = 1 << FRACTION_BITS
NO_LIMIT = 2**32 - 1
LOG_DEPTH = 16  # episodes that each learner's log keeps


def signed(code: Value, bits: int) -> Value:
    """The two's complement value of the low bits of an integer, or of each in an array."""
    top = 1 << (bits - 1)
    return (code & (2 * top - 1) ^ top) - top


class Config(NamedTuple):
    """The settings that all learners share."""

    rule: int
    q_bits: int
    nearest: int  # round to nearest, not stochastically
    by_episode: int  # the schedules count episodes, not updates
    actions: int
    step_limit: int
    target_period: int
    schedule_period: int
    update_limit: int
    episode_limit: int


class Transfer(NamedTuple):
    """The on-chip environment. A span is `base | bits << 24`: 2^bits columns from `base`."""

    spans: Array  # (states, actions)
    outcomes: Array  # of `column_dtype`
    start_span: int
    starts: Array  # of `column_dtype`


def column_dtype(reward: DTypeLike) -> np.dtype[Any]:
    """A column of an alias table: two outcomes, and a threshold that chooses between them."""
    return np.dtype(
        [
            ("threshold", np.int32),  # the first outcome's share, in units of 2^-24
            ("successor", np.int32, 2),  # the next state << 1 | terminated
            ("reward", reward, 2),
        ],
        align=True,
    )


def learner_dtype(value: DTypeLike) -> np.dtype[Any]:
    """One learner's registers, with `value` as the type of its Q values."""
    integers = (
        "agent_rng transfer_rng "
        "alpha alpha_decay epsilon epsilon_step countdown steps_left "
        "state in_episode length "
        "updates episodes since_copy "
        "action saturations"
    )
    return np.dtype(
        [(name, np.int64) for name in integers.split()] + [("gamma", value), ("total", value)]
    )


@dataclass(frozen=True)
class Job:
    """All that a backend loads before a run."""

    config: Config
    learners: Array  # (learners,) of `learner_dtype`
    allowed: Array  # (states, actions) bool, with an action in every state
    transfer: Transfer


@dataclass(frozen=True)
class Snapshot:
    """All that a backend gives back while it is stopped."""

    learners: Array  # (learners,) of `learner_dtype`
    q: Array  # (learners, 2, states, actions): tables A and B, zero where an action is missing
    log: Array  # (learners, LOG_DEPTH, 2): return and length of episode n, at n % LOG_DEPTH
    saturations: int
    cycles: int | None

    def difference(self, other: "Snapshot") -> str | None:
        """The first thing in which another backend's snapshot differs, if there is one."""
        # The RTL keeps no last action between runs, and counts saturations over all learners.
        names = [
            name
            for name in self.learners.dtype.names or ()
            if name not in ("action", "saturations")
        ]
        pairs = {name: (self.learners[name], other.learners[name]) for name in names}
        pairs |= {
            name: (getattr(self, name), getattr(other, name))
            for name in ("q", "log", "saturations")
        }
        for name, (ours, theirs) in pairs.items():
            for at in map(tuple, np.argwhere(np.not_equal(ours, theirs)).tolist()):
                seen, due = np.asarray(theirs)[at], np.asarray(ours)[at]
                return f"{name}{list(at) or ''} is {seen}, not {due}"
        return None

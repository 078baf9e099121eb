"""Choose a table's fixed-point format, and say what that does to its policy."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qloom.bundle.table.policy import Policy
from qloom.errors import QloomError
from qloom.tabular.formats import HEADROOM, QFormat
from qloom_model.state import Array

_WIDTHS = {False: (8, 12, 16, 18, 24, 32), True: (24, 32)}  # to try, by whether the core learns
_NARROWEST = {False: 2, True: 8}
_TIE, _MATERIAL = 1e-9, 0.01


@dataclass(frozen=True)
class Quantised:
    """A policy in one format. The lowest code is kept for a missing action."""

    policy: Policy
    q_format: QFormat

    @cached_property
    def codes(self) -> Array:
        """(states, actions)."""
        top = (1 << self.q_format.bits - 1) - 1
        held = np.clip(self.policy.q, *self.q_format.values(np.array([-top, top])))
        return np.where(
            self.policy.allowed, self.q_format.codes(held.ravel()).reshape(held.shape), -top - 1
        )

    @cached_property
    def _losses(self) -> tuple[Array, Array]:
        """For each state that acts: what the fixed-point action gives up, and the best value."""
        acting = self.policy.allowed.any(axis=1)
        q, chosen = self.policy.q[acting], self.codes[acting].argmax(axis=1)
        best = q.max(axis=1)
        loss = best - q[np.arange(len(q)), chosen]
        return np.where(loss > _TIE * np.abs(best), loss, 0), best

    @property
    def worse(self) -> int:
        """States whose action is worse, by more than floating point's own rounding."""
        return int(np.count_nonzero(self._losses[0]))

    @property
    def material(self) -> bool:
        """Whether over 1% of the states get a worse action, or one loses over 1% of its value."""
        loss, best = self._losses
        return self.worse > _MATERIAL * len(loss) or bool((loss > _MATERIAL * np.abs(best)).any())

    def report(self) -> dict[str, Any]:
        """Ranges, saturation and agreement."""
        q, allowed = self.policy.q, self.policy.allowed
        step, acting = 2.0**-self.q_format.fraction_bits, allowed.any(axis=1)
        error = np.abs(self.q_format.values(self.codes[allowed]) - q[allowed])
        return {
            "q_format": asdict(self.q_format),
            "step": step,
            "format_range": ((1 << self.q_format.bits - 1) - 1) * step,
            "q_min": q[allowed].min(),
            "q_max": q[allowed].max(),
            "cells": int(allowed.sum()),
            "saturated": int((error > step / 2).sum()),
            "largest_error": error.max(),
            "acting_states": int(acting.sum()),
            "agreement": (self.codes.argmax(axis=1) == q.argmax(axis=1))[acting].mean(),
            "worse_states": self.worse,
            "training": self.policy.trained.get("result"),
            "largest_loss": self._losses[0].max(),
        }


def choose(
    policy: Policy, learn: bool, bits: int | None, fraction_bits: int | None, lossy: bool
) -> Quantised:
    """The narrowest format that keeps every action, unless one is given."""
    for name, value, allowed in [
        ("q_bits", bits, range(_NARROWEST[learn], 33)),
        ("fraction_bits", fraction_bits, range(-400, 400)),
    ]:
        if value is not None and value not in allowed:
            raise QloomError(f"{name} is {value!r}; give {allowed[0]} to {allowed[-1]}")
    trained = policy.trained.get("q_format")
    if learn and trained and bits is None and fraction_bits is None:
        own = Quantised(policy, QFormat(**trained))  # it has room for the problem's rewards
        if not own.material:
            return own
    found = _best(
        _candidates(policy, learn, _WIDTHS[learn] if bits is None else [int(bits)], fraction_bits)
    )
    if found.material and not lossy:
        wider = _candidates(policy, learn, range(found.q_format.bits, 33), None)
        enough = next((one.q_format.bits for one in wider if not one.material), None)
        fix = f"--q-bits {enough} would do" if enough else "no width up to 32 would do"
        fix += " with no --fraction-bits" * bool(enough and fraction_bits is not None)
        raise QloomError(
            f"at {found.q_format.bits} bits, {found.worse:,} of the {len(policy.q):,} states of "
            f"{policy.name} get a worse action; {fix}, or --lossy accepts the change"
        )
    return found


def _best(candidates: Iterator[Quantised]) -> Quantised:
    best = next(candidates)
    while best.worse and (other := next(candidates, None)):
        best = min(best, other, key=lambda one: (one.material, one.worse))
    return best


def _candidates(
    policy: Policy, learn: bool, widths: Iterable[int], fraction_bits: int | None
) -> Iterator[Quantised]:
    """At each width, a range that holds every value, and then one that holds each state's best.

    The second lets a value such as −1e9, put there to rule an action out, saturate harmlessly.
    """
    best = policy.q.max(axis=1)
    reaches = np.abs(policy.q[policy.allowed]).max(), np.abs(best[best > -np.inf]).max()
    for bits in widths:
        room = HEADROOM if learn else 1 + 2.0 ** (3 - bits)
        formats = [QFormat.holding(bits, room * reach) for reach in reaches]
        for one in dict.fromkeys(
            formats if fraction_bits is None else [QFormat(bits, int(fraction_bits))]
        ):
            yield Quantised(policy, one)

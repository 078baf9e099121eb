"""Choose a table's fixed-point format, and say what that does to its policy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qloom.bundle.options import TableExport
from qloom.bundle.table.policy import Policy
from qloom.support.errors import QloomError
from qloom.tabular.formats import HEADROOM, QFormat
from qloom_model.arrays import Array
from qloom_model.state import ONE

_WIDTHS = {False: (8, 12, 16, 18, 24, 32), True: (24, 32)}  # to try, by whether the core learns
_NARROWEST = 8
_TIE, _MATERIAL = 1e-9, 0.01


@dataclass(frozen=True)
class Quantised:
    """A policy in one format. The lowest code is kept for a missing action."""

    policy: Policy
    q_format: QFormat
    keeps_order: bool = True  # format version 1 only rounded

    @cached_property
    def codes(self) -> Array:
        """(states, actions). An action that would round up to a better one's code is one lower."""
        if not self.keeps_order:
            return self._rounded
        q, lowest = self.policy.q, -(1 << self.q_format.bits - 1) + 1
        best = q == q.max(axis=1, keepdims=True)
        crowded = (self.policy.allowed & ~best).any(axis=1, keepdims=True)
        top = np.maximum(self._rounded.max(axis=1, keepdims=True), lowest + crowded)
        ordered = np.where(best, top, np.minimum(self._rounded, top - 1))
        return np.where(self.policy.allowed, ordered, lowest - 1)

    @cached_property
    def _rounded(self) -> Array:
        top = (1 << self.q_format.bits - 1) - 1
        held = np.clip(self.policy.q, *self.q_format.values(np.array([-top, top])))
        codes = self.q_format.codes(held.ravel()).reshape(held.shape)
        return np.where(self.policy.allowed, codes, -top - 1)

    @cached_property
    def _losses(self) -> tuple[Array, Array]:
        """For each state that acts: what rounding alone would give up, and the best value."""
        acting = self.policy.allowed.any(axis=1)
        q, chosen = self.policy.q[acting], self._rounded[acting].argmax(axis=1)
        best = q.max(axis=1)
        loss = best - q[np.arange(len(q)), chosen]
        return np.where(loss > _TIE * np.abs(best), loss, 0), best

    @property
    def blurred(self) -> int:
        """States in which the format cannot tell the best action's value from a worse one's."""
        return int(np.count_nonzero(self._losses[0]))

    @property
    def material(self) -> bool:
        """Whether over 1% of the states are blurred, or one by over 1% of its value."""
        loss, best = self._losses
        return self.blurred > _MATERIAL * len(loss) or bool((loss > _MATERIAL * np.abs(best)).any())

    def report(self) -> dict[str, Any]:
        """Ranges, saturation and agreement."""
        q, allowed, trained = self.policy.q, self.policy.allowed, self.policy.trained
        acting, chosen = allowed.any(axis=1), self.codes.argmax(axis=1)
        loss = q[acting].max(axis=1) - q[acting, chosen[acting]]
        return {
            "q_format": asdict(self.q_format),
            "step": self.q_format.step,
            "format_range": self.q_format.largest,
            "q_min": q[allowed].min(),
            "q_max": q[allowed].max(),
            "cells": int(allowed.sum()),
            "saturated": int(
                (np.abs(q[allowed]) > self.q_format.largest + self.q_format.step / 2).sum()
            ),
            "largest_error": np.abs(self.q_format.values(self.codes[allowed]) - q[allowed]).max(),
            "acting_states": int(acting.sum()),
            "agreement": (chosen == q.argmax(axis=1))[acting].mean(),
            "worse_states": int(np.count_nonzero(loss)),
            "largest_loss": loss.max(),
            "training": trained.get("result"),
            "ignored": trained.get("ignored", []),
            "rowless": trained.get("rowless", []),
        }


def choose(policy: Policy, options: TableExport, gamma: float | None) -> Quantised:
    """The narrowest format that tells every best action from the others, unless one is given.

    A core that learns at `gamma` also needs room for whatever its rewards may add up to.
    """
    learn, bits, fraction_bits = gamma is not None, options.q_bits, options.fraction_bits
    if learn and bits is not None and bits < _NARROWEST:
        raise QloomError(f"q_bits is {bits}; give {_NARROWEST} to 32 for a core that learns")
    widths = _WIDTHS[learn] if bits is None else (int(bits),)
    if gamma is None:
        return _best(_candidates(policy, widths, fraction_bits))

    needed = _learning_range(policy, options.reward_range, gamma, asks=fraction_bits is None)
    if (trained := policy.trained.get("q_format")) and bits is None and fraction_bits is None:
        own = QFormat(**trained)
        while own.largest < needed:  # its steps stay as fine as the run's for as long as they can
            wider = own.bits < 32
            own = QFormat(own.bits + wider, own.fraction_bits - (not wider))
        if not (kept := Quantised(policy, own)).material:
            return kept
    found = _best(_candidates(policy, widths, fraction_bits, needed))
    if options.lossy:
        return found
    if found.q_format.largest < needed:
        raise QloomError(
            f"with --fraction-bits {fraction_bits} the values stop at {found.q_format.largest:g}, "
            f"and the rewards may add up to {needed:g}; leave it out, or --lossy accepts that"
        )
    if found.material:
        others = _candidates(policy, range(found.q_format.bits, 33), None, needed)
        enough = next((one.q_format.bits for one in others if not one.material), None)
        fix = f"--q-bits {enough} would do" if enough else "no width up to 32 would do"
        fix += " with no --fraction-bits" * bool(enough and fraction_bits is not None)
        raise QloomError(
            f"at {found.q_format.bits} bits, learning cannot tell the best action from a worse one "
            f"in {found.blurred:,} of the {len(policy.q):,} states of {policy.name}; {fix}, or "
            "--lossy accepts that"
        )
    return found


def _learning_range(
    policy: Policy, given: Sequence[float] | None, gamma: float, asks: bool
) -> float:
    """The largest value that learning can come to: the largest reward over 1 − γ."""
    known, q_format = policy.trained.get("reward_range"), policy.trained.get("q_format")
    if given and given[0] > given[1]:
        raise QloomError(
            f"reward_range is {given}; give the lowest and the highest reward, as in "
            "--reward-range=-8:0"
        )
    if given or known:
        largest = max(map(abs, [*(given or ()), *(known or ())]))
    elif q_format:  # a run of format version 1 kept only a format with room for twice any reward
        largest = QFormat(**q_format).largest / 2
    elif asks:
        raise QloomError(
            f"{policy.name} does not show how large a reward can be, and a learning core needs "
            "room for every one; give the lowest and the highest, as in --reward-range=-10:10"
        )
    else:
        return 0
    discount = round(gamma * ONE) / ONE
    # Nothing bounds the sum at γ = 1, so allow for an episode that meets every state.
    return float(largest * (1 / (1 - discount) if discount < 1 else len(policy.q)))


def _best(candidates: Iterator[Quantised]) -> Quantised:
    best = next(candidates)
    while best.blurred and (other := next(candidates, None)):
        best = min(best, other, key=lambda one: (one.material, one.blurred))
    return best


def _candidates(
    policy: Policy, widths: Iterable[int], fraction_bits: int | None, learned: float | None = None
) -> Iterator[Quantised]:
    """At each width, a range that holds every value, and then one that holds each state's best.

    The second lets a value such as −1e9, put there to rule an action out, saturate harmlessly.
    `learned` is the largest value that a learning core can come to.
    """
    best = policy.q.max(axis=1)
    reaches = np.abs(policy.q[policy.allowed]).max(), np.abs(best[best > -np.inf]).max()
    for bits in widths:
        room = 1 + 2.0 ** (3 - bits)
        ranges = (
            room * one if learned is None else max(HEADROOM * one, room * learned)
            for one in reaches
        )
        formats = [QFormat.holding(bits, one) for one in ranges]
        for one in dict.fromkeys(
            formats if fraction_bits is None else [QFormat(bits, int(fraction_bits))]
        ):
            yield Quantised(policy, one)

"""Choose a table's fixed-point format, and say what that does to its policy."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qloom.bundle.options import TableExport
from qloom.bundle.table.policy import Policy
from qloom.tabular.formats import HEADROOM, QFormat
from qloom_model.arrays import Array

_WIDTHS = 8, 12, 16, 18, 24, 32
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
        # The solver breaks a tie at 0 by the smallest amount that a float can hold.
        shown = np.where(np.abs(q[allowed]) < np.finfo(float).tiny, 0, q[allowed])
        return {
            "q_format": asdict(self.q_format),
            "step": self.q_format.step,
            "format_range": self.q_format.largest,
            "q_min": shown.min(),
            "q_max": shown.max(),
            "cells": int(allowed.sum()),
            "saturated": int(
                (np.abs(q[allowed]) > self.q_format.largest + self.q_format.step / 2).sum()
            ),
            "largest_error": np.abs(self.q_format.values(self.codes[allowed]) - q[allowed]).max(),
            "acting_states": int(acting.sum()),
            "agreement": (chosen == q.argmax(axis=1))[acting].mean(),
            "worse_states": int(np.count_nonzero(loss)),
            "largest_loss": loss.max(),
            "cold": trained.get("cold", False),
            "training": trained.get("result"),
            "ignored": trained.get("ignored", []),
            "rowless": trained.get("rowless", []),
        }


def choose(policy: Policy, options: TableExport) -> Quantised:
    """For a frozen table: the given format, or the narrowest that tells every best action apart."""
    if not options.has_values:  # any format keeps the best actions, so do not search
        return next(candidates(policy, _WIDTHS[-1:], None))
    widths = _WIDTHS if options.q_bits is None else (options.q_bits,)
    return best(candidates(policy, widths, options.fraction_bits))


def best(tried: Iterator[Quantised]) -> Quantised:
    """The first that blurs no state, or else the one that does least harm."""
    found = next(tried)
    while found.blurred and (other := next(tried, None)):
        found = min(found, other, key=lambda one: (one.material, one.blurred))
    return found


def candidates(
    policy: Policy, widths: Iterable[int], fraction_bits: int | None, learned: float | None = None
) -> Iterator[Quantised]:
    """At each width, a range that holds every value, and then one that holds each state's best.

    The second lets a value such as −1e9, put there to rule an action out, saturate harmlessly.
    `learned` is the largest value that a learner can come to.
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

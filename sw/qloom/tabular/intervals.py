"""Estimates over seeds, each with its 95% confidence interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special  # scipy.stats would add most of a second to every sweep

from qloom.tabular.results import Run
from qloom_model.arrays import Array

_TAIL = 0.025


class Estimate(NamedTuple):
    """An end is infinite where the seeds set no bound."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * number for number in self))


def of_runs(runs: Sequence[Run]) -> dict[str, Estimate]:
    """The mean policy value, the share within 1%, and the median of each measure of convergence."""
    value = {"policy_value": mean([run.policy_value for run in runs])}
    if runs[0].near_optimal is None:
        return value
    counts = [run.convergence for run in runs]
    return value | {
        "near_optimal_share": share(sum(bool(run.near_optimal) for run in runs), len(runs)),
        **{name: median([one[name] for one in counts]) for name in counts[0]},
    }


def mean(values: Sequence[float] | Array) -> Estimate:
    """By Student's t."""
    middle, count = float(np.mean(values)), len(values)
    if count == 1:
        return Estimate(middle, -math.inf, math.inf)
    margin = special.stdtrit(count - 1, 1 - _TAIL) * np.std(values, ddof=1) / math.sqrt(count)
    return Estimate(middle, middle - margin, middle + margin)


def share(successes: int, trials: int) -> Estimate:
    """By Clopper and Pearson."""
    failures = trials - successes
    low = special.betaincinv(successes, failures + 1, _TAIL) if successes else 0
    high = special.betaincinv(successes + 1, failures, 1 - _TAIL) if failures else 1
    return Estimate(successes / trials, low, high)


def median(counts: Sequence[int | None]) -> Estimate:
    """From order statistics, which assume no distribution. None, for never, ranks last."""
    ranked = np.sort([0, *(math.inf if count is None else count for count in counts), math.inf])
    rank = int((special.bdtr(np.arange(len(counts)), len(counts), 0.5) <= _TAIL).sum())
    return Estimate(float(np.median(ranked[1:-1])), ranked[rank], ranked[-1 - rank])

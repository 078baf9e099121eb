"""Walker's alias tables, built in integers so that each distribution's shares add up exactly."""

import numpy as np

from qloom.support.errors import QloomError
from qloom_model.arrays import Array
from qloom_model.jit import jit
from qloom_model.sampler import BASE_BITS, THRESHOLD_BITS
from qloom_model.state import column_dtype

_FULL = 1 << THRESHOLD_BITS  # the weight of one column


def widths(counts: Array) -> Array:
    """The columns that distributions take: a power of two, so that random bits alone pick one."""
    return np.where(counts > 0, 1 << np.ceil(np.log2(np.maximum(counts, 1))).astype(np.int64), 0)


def build(
    counts: Array, probability: Array, successor: Array, reward: Array
) -> tuple[Array, Array]:
    """Spans and tables for distributions of `counts` outcomes each, listed one after another.

    Laying out the widest first aligns every span.
    """
    width = widths(counts)
    if width.sum() > 1 << BASE_BITS:
        raise QloomError(
            f"the problem's outcomes take {width.sum():,} columns; use one with at most "
            f"{1 << BASE_BITS:,}"
        )
    bits = np.log2(np.maximum(width, 1)).astype(np.int64)
    order = np.argsort(-width, kind="stable")
    base = np.empty_like(width)
    base[order] = np.cumsum(width[order]) - width[order]
    base[counts == 0] = 0

    threshold = np.zeros(width.sum(), np.int64)
    sides = np.zeros((len(threshold), 2), np.int64)
    scratch = np.empty((3, width.max()), np.int64)
    _fill(counts, probability, base, width, threshold, sides, scratch)
    table = np.empty(len(threshold), column_dtype(reward.dtype))
    table["threshold"] = threshold
    table["successor"] = successor[sides]
    table["reward"] = reward[sides]
    return (base | bits << BASE_BITS).astype(np.int32), table


@jit
def _fill(
    counts: Array,
    probability: Array,
    base: Array,
    width: Array,
    threshold: Array,
    sides: Array,
    scratch: Array,
) -> None:
    """Vose's method: top up each light column from a heavy one."""
    weight, light, heavy = scratch[0], scratch[1], scratch[2]
    first = 0
    for row in range(len(counts)):
        # Rounding the running sum keeps the total exact and each weight within one unit.
        total, running, given = width[row] * _FULL, 0.0, 0
        lights = heavies = 0
        for k in range(width[row]):
            if k < counts[row] - 1:
                running += probability[first + k]
                weight[k] = min(round(running * total), total) - given
            else:
                weight[k] = total - given
            given += weight[k]
            if weight[k] < _FULL:
                light[lights] = k
                lights += 1
            else:
                heavy[heavies] = k
                heavies += 1
        while lights:
            small, large = light[lights - 1], heavy[heavies - 1]
            column = base[row] + small
            threshold[column] = weight[small]
            sides[column, 0] = first + (small if weight[small] else large)
            sides[column, 1] = first + large
            weight[large] -= _FULL - weight[small]
            if weight[large] < _FULL:
                light[lights - 1] = large
                heavies -= 1
            else:
                lights -= 1
        for k in heavy[:heavies]:
            sides[base[row] + k, 0] = sides[base[row] + k, 1] = first + k
        first += counts[row]

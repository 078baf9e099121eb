import math

import numpy as np
import pytest
from scipy import stats

from qloom.tabular import intervals


@pytest.mark.parametrize("count", [6, 10, 33, 100])
def test_the_interval_of_a_median_is_scipys(count):
    sample = np.random.default_rng(count).integers(10_000, size=count)
    found = intervals.median(sample.tolist())
    assert found == (np.median(sample), *stats.quantile_test(sample).confidence_interval())


def test_seeds_that_never_converge_count_as_the_slowest():
    assert intervals.median([5, None, 1]).value == 5
    assert intervals.median([None] * 6 + [1] * 4) == (math.inf, 1, math.inf)


def test_too_few_seeds_set_no_bound():
    assert intervals.median([3, 4, 5]) == (4, 0, math.inf)
    assert intervals.mean([2.0]) == (2, -math.inf, math.inf)


def test_intervals_hold_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    means = [intervals.mean(rng.normal(size=4)) for _ in range(600)]
    shares = [intervals.share(int(rng.binomial(40, 0.2)), 40) for _ in range(600)]
    for found, truth in (means, 0), (shares, 0.2):
        assert 0.92 < np.mean([low <= truth <= high for _, low, high in found]) < 0.98

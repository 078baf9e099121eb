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


@pytest.mark.parametrize("successes", [0, 1, 12, 40])
def test_the_intervals_of_a_share_and_of_a_mean_are_scipys(successes):
    expected = stats.binomtest(successes, 40).proportion_ci()
    assert intervals.share(successes, 40) == pytest.approx((successes / 40, *expected))
    sample = np.random.default_rng(successes).normal(size=successes + 2)
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert intervals.mean(sample) == pytest.approx((sample.mean(), *expected))

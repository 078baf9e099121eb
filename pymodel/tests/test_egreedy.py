from collections import Counter

import numpy as np
import pytest

from qloom_model.egreedy import GREEDY, egreedy
from qloom_model.state import ONE


@pytest.mark.parametrize("epsilon", [0, 1, ONE // 3, ONE])
def test_it_explores_with_exactly_that_probability(epsilon):
    allowed = np.ones(3, bool)
    assert sum(egreedy(draw, epsilon, 3, allowed) != GREEDY for draw in range(ONE)) == epsilon


def test_actions_are_drawn_evenly_and_a_missing_one_means_greedy():
    allowed = np.array([True, True, False, True, True, True])
    counts = Counter(egreedy(draw << 16, ONE, 6, allowed) for draw in range(ONE))
    assert set(counts) == {0, 1, 3, 4, 5, GREEDY}
    assert max(counts.values()) - min(counts.values()) <= 1

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qloom_model import q_tables
from qloom_model.max_tree import MISSING, leaves, max_tree


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-2, 2), min_size=1, max_size=20), st.integers(-(2**15), 2**15))
def test_it_finds_a_largest_key_and_with_no_tie_break_the_first(values, tie):
    keys = np.full(leaves(len(values)), MISSING)
    keys[: len(values)] = values
    assert max_tree(keys, 0) == np.argmax(values)
    assert keys[max_tree(keys, tie)] == max(values)


def test_every_tied_key_wins_under_some_tie_break():
    keys = np.array([5, 1, 5, 5, 0, 5, MISSING, MISSING])
    assert set(Counter(max_tree(keys, tie) for tie in range(8))) == {0, 2, 3, 5}


def test_the_memo_of_a_row_changes_no_result():
    rng = np.random.default_rng(0)
    allowed = np.array([[True, True, False, True, True]])
    q = q_tables.pack(rng.integers(-3, 3, (2, 1, 5)), allowed)
    for _ in range(5000):
        row, tie = rng.integers([2, 8]).tolist()
        if rng.random() < 0.05:
            q_tables.copy(q)
        q_tables.write(q, row, 0, rng.choice([0, 1, 3, 4]), rng.integers(-3, 3))
        if rng.random() < 0.5:
            assert q_tables.best(q, row, 0, tie) == max_tree(q.rows[0, row], tie)

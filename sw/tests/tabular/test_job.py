"""Alias tables, Q formats and schedules: what the host computes for the core."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qloom.mdp.jamming import jamming
from qloom.tabular import alias, job
from qloom.tabular.formats import QFormat
from qloom.tabular.settings import Settings
from qloom_model.core import Core
from qloom_model.state import ONE

weights = st.lists(st.floats(1e-9, 1), min_size=0, max_size=20)


@given(st.lists(weights, min_size=1, max_size=6).filter(any))
def test_alias_tables_hold_each_distribution_to_their_resolution(rows):
    counts = np.array([len(row) for row in rows])
    probability = np.concatenate([np.array(row) / (sum(row) or 1) for row in rows])
    outcome = np.arange(len(probability))
    spans, table = alias.build(counts, probability, outcome, -outcome)
    table = table.view(np.recarray)
    assert np.array_equal(table.reward, -table.successor)
    for span, end, count in zip(spans, counts.cumsum(), counts, strict=True):
        if count:
            base, width = span % 2**24, 1 << (span >> 24)
            assert base % width == 0
            first = table.threshold[base : base + width] / 2**24
            shares = np.stack([first, 1 - first], axis=1).ravel() / width
            sides = table.successor[base : base + width].ravel()
            assert end - count <= sides.min() <= sides.max() < end
            held = np.bincount(sides, shares, end)[end - count :]
            assert np.abs(held - probability[end - count : end]).max() <= 2**-24 / width


@given(st.integers(8, 32), st.integers(-30, 30), st.lists(st.floats(-1, 1), min_size=1, max_size=5))
def test_a_fitted_format_holds_the_values_with_room_and_rounds_to_nearest(bits, exponent, values):
    values = np.array([0.3, *values]) * 10.0**exponent
    q_format = QFormat.fitting(bits, values, values)
    codes = q_format.codes(values)
    assert 2 ** (bits - 4) <= np.abs(codes).max() <= 2 ** (bits - 3)
    assert np.abs(q_format.values(codes) - values).max() <= 2.0 ** -(q_format.fraction_bits + 1)


@pytest.mark.parametrize("length", [{"updates": 100_000}, {"updates": 37}, {"episodes": 12_000}])
def test_schedules_run_from_their_first_value_to_their_last(length):
    settings = Settings(
        alpha=(0.5, 2**-10), epsilon=(1, 0.25), gamma=0.9, q_bits=24, target_period=1, **length
    )
    core = Core(job.build(jamming(), [settings], None))

    def now():
        return (core.learners["alpha"][0] >> 8) / ONE, (core.learners["epsilon"][0] >> 8) / ONE

    assert now() == (0.5, 1)
    if "updates" in length:
        core.run(length["updates"] // 2)
        assert now() == pytest.approx((2**-5.5, 0.625), rel=0.03)
    core.run(core.job.config.update_limit)
    assert now() == pytest.approx((2**-10, 0.25), rel=0.02)

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st

from qloom_model.state import ONE
from qloom_model.update import NEAREST, update

fractions = st.one_of(st.sampled_from([0, 1, ONE - 1, ONE]), st.integers(0, ONE))


@st.composite
def operands(draw, widths):
    bits = draw(st.sampled_from(widths))
    top = 1 << (bits - 1)
    codes = st.one_of(st.sampled_from([-top, top - 1]), st.integers(-top, top - 1))
    return (
        *(draw(codes) for _ in range(3)),
        draw(fractions),
        draw(fractions),
        draw(st.integers(0, ONE - 1)),
        bits,
    )


@settings(derandomize=True, deadline=None, max_examples=500)
@given(operands([8, 18, 24, 31, 32]))
def test_it_rounds_the_exact_result_once(case):
    q, reward, boot, alpha, gamma, noise, bits = case
    exact = q + Fraction(alpha, ONE) * (reward + Fraction(gamma, ONE) * boot - q)
    rounded = floor(exact + Fraction(noise, ONE))
    clipped = int(np.clip(rounded, -(1 << bits - 1), (1 << bits - 1) - 1))
    assert update(*case) == (clipped, clipped != rounded)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(operands([8, 12, 16]))
def test_it_agrees_with_fxpmath(case):
    bits = case[-1]
    q, reward, boot = (Fxp(code, True, bits, 0) for code in case[:3])
    alpha, gamma, noise = (Fxp(code / ONE, True, 18, 16) for code in case[3:6])
    full = q + alpha * (reward + gamma * boot - q) + noise
    expected = Fxp(full.get_val(), True, bits, 0, rounding="floor", overflow="saturate")
    assert update(*case)[0] == expected.val


def test_stochastic_rounding_keeps_a_step_that_nearest_loses():
    step = (0, 100, 0, 16, 0)  # α·r = 100/4096 of a code
    assert update(*step, NEAREST, 18) == (0, False)
    assert sum(update(*step, noise, 18)[0] for noise in range(ONE)) == 100 * 16


def test_floats_are_neither_rounded_nor_saturated():
    value, saturated = update(1.0, 1e6, 3.0, ONE // 4, 0.9 * ONE, 123, 8)
    assert value == pytest.approx(1 + 0.25 * (1e6 + 0.9 * 3 - 1), rel=1e-14)
    assert not saturated

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st

from qloom_model.activations import ACTIVATIONS, CODE_BITS
from qloom_model.engine import Dense, engine, saturated_inputs
from qloom_model.requantise import HIGHEST, LOWEST, requantise
from qloom_model.tanh import tanh


def codes(bits):
    top = 1 << bits - 1
    return st.one_of(st.sampled_from([-top, top - 1]), st.integers(-top, top - 1))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(codes(30), st.integers(0, 20), st.one_of(codes(26), codes(18)))
def test_requantising_is_one_floor_and_a_saturation(total, shift, bias):
    exact = total / 2**shift + bias / 4  # which float64 holds exactly
    oracle = Fxp(exact, signed=True, n_word=18, n_frac=0, rounding="floor", overflow="saturate")
    value, saturated = requantise(np.array(total), np.array(shift), np.array(bias), False)
    assert (value, saturated) == (oracle.val, oracle.val != np.floor(exact))
    cut = requantise(np.array(total), np.array(shift), np.array(bias), True)
    assert cut == ((value, saturated) if value > 0 else (0, False))


def test_tanh_is_within_four_codes_everywhere_and_never_falls():
    every = np.arange(LOWEST, HIGHEST + 1)
    assert np.abs(tanh(every) - 2**17 * np.tanh(every / 2**14)).max() <= 4
    assert np.diff(tanh(every)).min() == 0


def test_the_widest_sums_are_exact():
    rng = np.random.default_rng(0)
    weights, inputs = rng.integers(HIGHEST - 9, HIGHEST, (2, 3, 4096))
    weights[:, 2048:] *= -1
    exact = inputs.astype(object) @ weights.T.astype(object)
    layer = Dense(weights, np.zeros(3, int), np.full(3, 10), "none")
    assert layer(inputs)[0].tolist() == (exact // 1024).tolist()


def test_the_lowest_of_equals_wins_and_only_unbounded_layers_count_saturations():
    layer = Dense(np.array([[1], [9], [8]]), np.zeros(3, int), np.zeros(3, int), "none")
    inputs = np.array([[32767], [0], [-32768], [-5]])
    chosen, saturations = engine([layer], True, inputs)
    assert (chosen.ravel().tolist(), saturations, saturated_inputs(inputs)) == ([1, 0, 0, 0], 4, 2)
    counts = [layer._replace(activation=one)(inputs)[1] for one in ("relu", "clip", "tanh")]
    assert counts == [2, 0, 0]


def test_each_activation_has_a_code_of_its_own_that_fits():
    codes = [one.code for one in ACTIVATIONS.values()]
    assert len(set(codes)) == len(codes)
    assert set(codes) <= set(range(1 << CODE_BITS))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activations_fixed_point_form_is_its_function(name):
    activation, inputs = ACTIVATIONS[name], np.arange(-32768, 32768, 7)[:, None]
    before, after = activation.fraction_bits or (0, 0)
    weight = 9 if activation.fraction_bits else 1  # beyond the range, where that is part of it
    codes, _ = Dense(np.array([[weight]]), np.zeros(1, int), np.zeros(1, int), name)(inputs)
    assert np.abs(codes - 2**after * activation.function(weight * inputs / 2**before)).max() <= 4
    values = activation.function(np.array([-1e9, 1e9]))
    np.testing.assert_allclose(values, np.clip(activation.bounds, -1e9, 1e9))


def test_an_unknown_activation_is_an_error():
    with pytest.raises(KeyError, match="unheard"):
        Dense(np.ones((1, 1), int), np.zeros(1, int), np.zeros(1, int), "unheard")(np.ones((1, 1)))

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from qloom_model.lfsr import leap

MASK = 2**64 - 1


def signed(word):
    return word - (word >> 63 << 64)


def words(seed, count):
    out = [seed]
    for _ in range(count - 1):
        out.append(leap(out[-1]))
    return np.array(out).view(np.uint64)


def apply(columns, word):
    result = 0
    for bit, column in enumerate(columns):
        result ^= column * (word >> bit & 1)
    return result


def power(exponent):
    result = [1 << bit for bit in range(64)]
    square = [leap(signed(word)) & MASK for word in result]
    while exponent:
        if exponent & 1:
            result = [apply(square, column) for column in result]
        square = [apply(square, column) for column in square]
        exponent >>= 1
    return result


@settings(derandomize=True, deadline=None)
@given(st.integers(0, MASK))
def test_a_leap_is_64_single_steps(word):
    bits = [word >> n & 1 for n in range(64)]
    for n in range(64):
        bits.append(bits[n] ^ bits[n + 11] ^ bits[n + 21] ^ bits[n + 28])
    assert leap(signed(word)) & MASK == sum(bit << n for n, bit in enumerate(bits[64:]))


def test_the_period_is_full():
    identity = power(0)
    assert power(MASK) == identity
    for prime in 3, 5, 17, 257, 641, 65537, 6700417:
        assert power(MASK // prime) != identity


@pytest.mark.parametrize("low", [0, 16, 32, 48])
def test_four_successive_values_of_a_field_are_independent(low):
    """They are, exactly, if the 64 bits that they hold determine the word."""
    basis = {}
    for bit in range(64):
        fields = words(signed(1 << bit), 4).tolist()
        vector = sum((word >> low & 0xFFFF) << 16 * n for n, word in enumerate(fields))
        while vector.bit_length() in basis:
            vector ^= basis[vector.bit_length()]
        assert vector
        basis[vector.bit_length()] = vector


def test_fields_are_uniform_and_unrelated_within_and_across_streams():
    seeds = np.random.SeedSequence(0).generate_state(2, np.uint64).view(np.int64).tolist()
    streams = [words(seed, 60_000) for seed in seeds]
    tops = [
        (stream >> np.uint64(shift) & np.uint64(15)).astype(int)
        for stream in streams
        for shift in (12, 28, 44, 60)
    ]
    series = [top[1:] for top in tops] + [top[:-1] for top in tops]
    for n, first in enumerate(series):
        for second in series[:n]:
            assert stats.chisquare(np.bincount(first * 16 + second, minlength=256)).pvalue > 1e-6

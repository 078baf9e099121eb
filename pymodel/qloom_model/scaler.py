"""A raw reward's code."""


def scaler(word: int, factor: int, shift: int, code_bits: int) -> int:
    """word · factor / 2^shift, to the nearest and with halves up, and then saturated."""
    product = word * factor
    code = product << -shift if shift <= 0 else product + (1 << shift - 1) >> shift
    return min(max(code, -(1 << code_bits - 1)), (1 << code_bits - 1) - 1)

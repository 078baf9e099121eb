"""The Q update, Q + α·(r + γ·V − Q), in fixed and in floating point."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

from qloom_model.jit import jit
from qloom_model.state import FRACTION_BITS, ONE, Value

NEAREST = ONE // 2  # the noise that rounds to nearest, halves up


def _fixed(
    q: Value, reward: Value, boot: Value, alpha: int, gamma: Value, noise: int, bits: int
) -> tuple[Value, bool]:
    # The inner shift drops only bits that cannot carry into the result: this rounds once.
    step = alpha * (reward - q) + (alpha * gamma * boot >> FRACTION_BITS)
    exact = q + (step + noise >> FRACTION_BITS)
    top = 1 << (bits - 1)
    clipped = max(-top, min(exact, top - 1))
    return clipped, clipped != exact


def _float(
    q: Value, reward: Value, boot: Value, alpha: int, gamma: Value, noise: int, bits: int
) -> tuple[Value, bool]:
    return q + alpha / ONE * (reward + gamma / ONE * boot - q), False


def _arithmetic(*operands: Any) -> tuple[Value, bool]:
    """`_float` or `_fixed`, by the type of Q."""
    return (_float if isinstance(operands[0], float) else _fixed)(*operands)


@overload(_arithmetic, strict=False, jit_options={"forceinline": True})
def _choose(q: Any, *_: Any) -> Callable[..., tuple[Value, bool]]:
    return _float if isinstance(q, types.Float) else _fixed


@jit
def update(
    q: Value, reward: Value, boot: Value, alpha: int, gamma: Value, noise: int, bits: int
) -> tuple[Value, bool]:
    """The new value, and whether it saturated at `bits`.

    α, γ and `noise` are in units of 2^-16. The noise is added before the result is floored.
    """
    return _arithmetic(q, reward, boot, alpha, gamma, noise, bits)

"""A 64-bit LFSR that leaps 64 steps at once, so no bit serves twice.

The recurrence is b[n+64] = b[n] ^ b[n+11] ^ b[n+21] ^ b[n+28]. Its polynomial is primitive, and
its taps are spread so that any four successive values of one 16-bit field are independent.
"""

from qloom_model.jit import jit

_HALF = 0xFFFFFFFF


@jit
def leap(word: int) -> int:
    """The next word. Words are signed 64-bit integers, and never zero."""
    for _ in range(2):
        fresh = word ^ (word >> 11) ^ (word >> 21) ^ (word >> 28)
        word = (word >> 32) & _HALF | fresh << 32
    return word

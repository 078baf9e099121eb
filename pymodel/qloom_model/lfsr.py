"""A 64-bit LFSR that leaps 64 steps at once, so no bit serves twice.

The recurrence is b[n+64] = b[n] ^ b[n+11] ^ b[n+21] ^ b[n+28]. Its polynomial is primitive, and
its taps are spread so that any four successive values of one 16-bit field are independent.
"""

import numpy as np

from qloom_model.jit import jit


@jit
def leap(word: int) -> int:
    """The next word. Words are signed 64-bit integers, and never zero."""
    old = np.uint64(word)
    new = old ^ old >> 11 ^ old >> 21 ^ old >> 28
    # The last 28 steps also tap the bits that the first steps made.
    return int(np.int64(new ^ new << 53 ^ new << 43 ^ new << 36))

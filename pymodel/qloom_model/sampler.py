"""One draw from an alias table."""

from qloom_model.arrays import Array
from qloom_model.jit import index, jit
from qloom_model.state import Value

THRESHOLD_BITS = 24
BASE_BITS = 24  # a span is base | bits << BASE_BITS


@jit
def sample(table: Array, span: int, draw: int) -> tuple[int, Value]:
    """A successor and its reward. Of 32 bits, the lowest pick a column and the top 24 a side."""
    base, bits = span & ((1 << BASE_BITS) - 1), span >> BASE_BITS
    column = table[index(base | draw & ((1 << bits) - 1))]
    side = int((draw & 0xFFFFFFFF) >> (32 - THRESHOLD_BITS) >= column.threshold)
    return column.successor[side], column.reward[side]

"""One draw from an alias table."""

from qloom_model.jit import index, jit
from qloom_model.state import Sampler, Value

THRESHOLD_BITS = 24
BASE_BITS = 24  # a span is base | bits << BASE_BITS


@jit
def sample(table: Sampler, span: int, draw: int) -> tuple[int, Value]:
    """A successor and its reward. Of 32 bits, the lowest pick a column and the top 24 a side."""
    column = index(span & ((1 << BASE_BITS) - 1) | draw & ((1 << (span >> BASE_BITS)) - 1))
    side = int((draw & 0xFFFFFFFF) >> (32 - THRESHOLD_BITS) >= table.threshold[column])
    return table.successor[column, side], table.reward[column, side]

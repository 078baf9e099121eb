"""The comparator tree, as a plain loop."""

from qloom_model.arrays import Array
from qloom_model.jit import index, jit

MISSING = -(1 << 40)  # below every Q value and every sum of two: the key of an invalid input


def leaves(inputs: int) -> int:
    """The width of the tree over so many inputs: a power of two, and at least two."""
    return max(2, 1 << (inputs - 1).bit_length())


@jit
def max_tree(keys: Array, tie: int) -> int:
    """The index of the largest key, among `leaves(n)` of them.

    Of equal keys the lowest `index ^ tie` wins, so `tie = 0` gives `np.argmax`.
    """
    tie &= len(keys) - 1
    best, largest = tie, keys[tie]
    for rank in range(1, len(keys)):
        key = keys[index(rank ^ tie)]
        if key > largest:
            best, largest = rank ^ tie, key
    return best

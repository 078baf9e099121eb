"""ε-greedy exploration."""

from qloom_model.arrays import Array
from qloom_model.jit import index, jit
from qloom_model.state import FRACTION_BITS, ONE

GREEDY = -1


@jit
def egreedy(draw: int, epsilon: int, actions: int, allowed: Array) -> int:
    """The action to explore, or GREEDY. The low 32 bits of `draw` decide.

    Each action is drawn with probability ε / actions. One that the state lacks gives GREEDY.
    """
    pick = ((draw >> FRACTION_BITS) & (ONE - 1)) * actions >> FRACTION_BITS
    return pick if draw & (ONE - 1) < epsilon and allowed[index(pick)] else GREEDY

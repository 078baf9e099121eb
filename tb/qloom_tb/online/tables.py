"""The table that the bench loads into a learner. It follows from the learner's size alone."""

import numpy as np

from qloom.hw.online import Online
from qloom_model.arrays import Array

IMAGES = "img_"  # what the names of the hex files begin with


def first_table(size: Online) -> tuple[Array, Array]:
    """The codes, and the actions that exist.

    State 0 has every action and small values, and state 1 has only ties. With a mask, state 2 has
    no action, and state 3 only the even ones.
    """
    shape, top = (size.states, size.actions), 1 << size.q_bits - 1
    rng = np.random.default_rng([*shape, size.q_bits])
    codes = rng.integers(-top, top, shape)
    codes[0] //= 8
    codes[1:2] = 0
    allowed = rng.random(shape) < 0.7 if size.masked else np.ones(shape, bool)
    allowed[0], allowed[2:3] = True, not size.masked
    if size.masked:
        allowed[3:4] = np.arange(size.actions) % 2 == 0
    return codes, allowed


def images(size: Online) -> dict[str, str]:
    """The text of each hex file, by its name."""
    return {IMAGES + name: text for name, text in size.images(*first_table(size)).items()}

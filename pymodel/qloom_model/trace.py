"""The table writes that an actor's step makes, which the bench and the soak run check."""

from qloom_model import actors, progress
from qloom_model.arrays import Array
from qloom_model.jit import jit
from qloom_model.q_tables import B
from qloom_model.state import LAG, Config

NEWEST, STALE = 0, 1  # the slots of the actors' tables, as on the bus
COPY = -1  # in place of an action: all of A was copied to B
SHAPE = 3, 5  # of `writes`: up to three rows of (slot, table, state, action, value)


@jit
def step(
    config: Config, slots: Array, shared: actors.Shared, logs: Array, allowed: Array, writes: Array
) -> tuple[int, int]:
    """As `actors.step`. Returns the action, and how many rows of `writes` it filled."""
    counters = shared.counters[0]
    before, entry = counters.updates, shared.update_queue[counters.updates % LAG]
    retires, oldest = entry.valid, (STALE, entry.table, entry.state, entry.action, entry.value)
    action, count = actors.step(config, slots, shared, logs, allowed), 0
    for happened, write in (
        (entry.valid != 0, (NEWEST, entry.table, entry.state, entry.action, entry.value)),
        (retires != 0, oldest),
        (progress.copying(config) and counters.since_copy == 0, (STALE, B, 0, COPY, 0)),
    ):
        if happened and counters.updates > before:
            for column, value in enumerate(write):
                writes[count, column] = value
            count += 1
    return action, count

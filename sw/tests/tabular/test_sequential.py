"""The model against the textbook algorithm, written out here and sharing only the LFSR."""

import itertools
from collections import deque
from fractions import Fraction
from math import floor

import numpy as np
import pytest

from qloom.tabular import job
from qloom.tabular.formats import QFormat
from qloom.tabular.settings import Settings
from qloom_model.core import Core
from qloom_model.lfsr import leap

UPDATES, STEP_LIMIT, PERIOD = 1500, 7, 11


def textbook(loaded, rule):
    """Actors by their contract. One learner is one actor that sees every update at once."""
    tables, allowed = loaded.transfer, loaded.allowed
    alpha, gamma = Fraction(1, 4), Fraction(7, 8)
    newest, seen = np.zeros((2, 2, *allowed.shape), int)
    unseen, updates = deque(), 0

    def draw(table, span, word):
        column = table[span % 2**24 + word % 2 ** (span >> 24)]
        side = 0 if word % 2**32 >> 8 < column["threshold"] else 1
        return *divmod(int(column["successor"][side]), 2), int(column["reward"][side])

    def publish(leaving):
        while len(unseen) > leaving:
            cell, value = unseen.popleft()
            seen[cell] = value

    def slot(agent, world):
        """Yields when it must wait for an answer, and after each update."""

        def argmax(row, state):
            tie = agent >> 48 & 3
            return max(np.flatnonzero(allowed[state]), key=lambda a: (row[a], -(a ^ tie)))

        state, length = None, 0
        while True:
            if state is None:
                yield "wait"
                state, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)
            action = (agent >> 16 & 0xFFFF) * 3 >> 16
            if agent & 0xFFFF >= 2**15 or not allowed[state, action]:
                row = seen[:, state].sum(axis=0) if rule == "double" else seen[0, state]
                action = argmax(row, state)
            agent = leap(agent)
            after, ends, reward = draw(tables.outcomes, int(tables.spans[state, action]), world)
            restart, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)
            yield "wait"

            own = int(rule == "double" and agent < 0)
            chooser, valuer = {"q": (0, 0), "target": (1, 1), "double": (own, 1 - own)}[rule]
            value = 0 if ends else int(seen[valuer, after, argmax(seen[chooser, after], after)])
            cell = own, state, action
            error = reward + gamma * value - int(newest[cell])
            newest[cell] += floor(alpha * error + Fraction(agent >> 32 & 0xFFFF, 2**16))
            unseen.append((cell, newest[cell]))
            yield "updated"

            state, length = after, length + 1
            if ends or length == STEP_LIMIT:
                state, length = restart if ends else None, 0

    slots = [slot(*seeds) for seeds in loaded.learners[["agent_rng", "transfer_rng"]].tolist()]
    for turn in itertools.cycle([slots[0], *slots[:0:-1]]):
        if next(turn) == "updated":
            updates += 1
            if loaded.shared:
                next(turn)  # an actor acts before any table changes, and a learner after
            publish(leaving=16 if loaded.shared else 0)
            if rule == "target" and updates % PERIOD == 0:
                seen[1] = seen[0]
            if updates == UPDATES:
                break
    return newest if loaded.shared else seen


@pytest.mark.parametrize("rule", ["q", "target", "double"])
@pytest.mark.parametrize(("seed", "actors"), list(enumerate([None, None, None, 1, 3, 20])))
def test_the_model_is_the_textbook_algorithm(random_mdp, rule, seed, actors):
    fixed = {"alpha": 0.25, "gamma": 0.875, "epsilon": 0.5, "q_bits": 16, "actors": actors}
    settings = Settings(
        rule=rule, seed=seed, updates=UPDATES, step_limit=STEP_LIMIT, target_period=PERIOD, **fixed
    )
    coarse = QFormat(16, 2)  # so that there are ties
    loaded = job.build(random_mdp(seed, states=4), [settings], coarse)
    core = Core(loaded)
    core.run(UPDATES)
    expected = textbook(loaded, rule)
    assert expected.any()
    assert np.array_equal(core.snapshot().q[0], expected)

"""The model against the textbook algorithm, written out here and sharing only the LFSR."""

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
    learner, tables, allowed = loaded.learners[0], loaded.transfer, loaded.allowed
    agent, world = int(learner["agent_rng"]), int(learner["transfer_rng"])
    alpha, gamma = Fraction(1, 4), Fraction(7, 8)
    q = np.zeros((2, *allowed.shape), int)

    def draw(table, span, word):
        column = table[span % 2**24 + word % 2 ** (span >> 24)]
        side = 0 if word % 2**32 >> 8 < column["threshold"] else 1
        return *divmod(int(column["successor"][side]), 2), int(column["reward"][side])

    def argmax(row, state):
        return max(np.flatnonzero(allowed[state]), key=lambda a: (row[a], -(a ^ agent >> 48 & 3)))

    state, length = None, 0
    for update in range(1, UPDATES + 1):
        if state is None:
            state, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)
        action = (agent >> 16 & 0xFFFF) * 3 >> 16
        if agent & 0xFFFF >= 2**15 or not allowed[state, action]:
            action = argmax(q[:, state].sum(axis=0) if rule == "double" else q[0, state], state)
        agent = leap(agent)
        after, terminated, reward = draw(tables.outcomes, int(tables.spans[state, action]), world)
        restart, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)

        own = int(rule == "double" and agent < 0)
        chooser, valuer = {"q": (0, 0), "target": (1, 1), "double": (own, 1 - own)}[rule]
        value = 0 if terminated else int(q[valuer, after, argmax(q[chooser, after], after)])
        error = reward + gamma * value - int(q[own, state, action])
        q[own, state, action] += floor(alpha * error + Fraction(agent >> 32 & 0xFFFF, 2**16))
        if rule == "target" and update % PERIOD == 0:
            q[1] = q[0]

        state, length = after, length + 1
        if terminated or length == STEP_LIMIT:
            state, length = restart if terminated else None, 0
    return q


@pytest.mark.parametrize("rule", ["q", "target", "double"])
@pytest.mark.parametrize("seed", range(3))
def test_the_model_is_the_plain_sequential_algorithm(random_mdp, rule, seed):
    fixed = {"alpha": 0.25, "gamma": 0.875, "epsilon": 0.5, "q_bits": 16}
    settings = Settings(
        rule, seed=seed, updates=UPDATES, step_limit=STEP_LIMIT, target_period=PERIOD, **fixed
    )
    loaded = job.build(
        random_mdp(seed, states=4), [settings], QFormat(16, 2)
    )  # coarse, so with ties
    core = Core(loaded)
    core.run(UPDATES)
    expected = textbook(loaded, rule)
    assert expected.any()
    assert np.array_equal(core.snapshot().q[0], expected)

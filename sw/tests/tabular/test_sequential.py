"""The model against the textbook algorithm, written out here and sharing only the LFSR."""

import itertools
from collections import deque
from dataclasses import replace
from fractions import Fraction
from math import floor

import numpy as np
import pytest

from qloom.tabular import job
from qloom.tabular.formats import QFormat
from qloom.tabular.settings import Settings
from qloom_model.core import Core
from qloom_model.lfsr import leap
from qloom_model.rules import RULES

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

        def behave(state):
            """ε starts at 1, and falls by 1/64 after each update until it is 1/2."""
            action = (agent >> 16 & 0xFFFF) * 3 >> 16
            if agent & 0xFFFF < max(2**16 - 1024 * made, 2**15) and allowed[state, action]:
                return action
            return argmax(seen[:, state].sum(axis=0) if rule == "double" else seen[0, state], state)

        state, following, length, made = None, None, 0, 0
        while True:
            if state is None:
                yield "wait"
                state, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)
            action = behave(state) if following is None else following
            agent = leap(agent)
            after, ends, reward = draw(tables.outcomes, int(tables.spans[state, action]), world)
            restart, world = draw(tables.starts, tables.start_span, world >> 32)[0], leap(world)
            yield "wait"

            own, made = int(rule == "double" and agent < 0), made + 1
            if ends:
                value = 0
            elif rule == "sarsa":
                following = behave(after)
                value = int(seen[0, after, following])
            else:
                chooser, valuer = {"q": (0, 0), "target": (1, 1), "double": (own, 1 - own)}[rule]
                value = int(seen[valuer, after, argmax(seen[chooser, after], after)])
            cell = own, state, action
            error = reward + gamma * value - int(newest[cell])
            newest[cell] += floor(alpha * error + Fraction(agent >> 32 & 0xFFFF, 2**16))
            unseen.append((cell, newest[cell]))
            yield "updated"

            state, length = after, length + 1
            if ends or length == STEP_LIMIT:
                state, following, length = restart if ends else None, None, 0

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


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("seed", "actors"), list(enumerate([None, None, None, 1, 3, 20])))
def test_the_model_is_the_textbook_algorithm(random_mdp, rule, seed, actors):
    fixed = {"alpha": 0.25, "gamma": 0.875, "epsilon": 1, "q_bits": 16, "actors": actors}
    settings = Settings(
        rule=rule, seed=seed, updates=UPDATES, step_limit=STEP_LIMIT, target_period=PERIOD, **fixed
    )
    coarse = QFormat(16, 2)  # so that there are ties
    loaded = job.build(random_mdp(seed, states=4), [settings], coarse)
    loaded = replace(loaded, config=loaded.config._replace(schedule_period=1))
    loaded.learners[["countdown", "steps_left", "epsilon_step"]] = 1, 32, 2**18
    core = Core(loaded)
    for limit in range(1, UPDATES + 1) if seed == 0 else [UPDATES]:
        core = Core(loaded, core.snapshot())
        core.run(limit)
    expected = textbook(loaded, rule)
    assert expected.any()
    assert np.array_equal(core.snapshot().q[0], expected)

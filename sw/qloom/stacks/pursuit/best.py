"""Q-learning for the team: the farthest tracker chooses first, and all pay for the slowest.

Q1's reward is a soft maximum of the trackers' paths. Q2's is the straight-line distance left to the
sub-goal. It sees which ways are blocked, and learns while the target and the others move.
"""

from collections.abc import Iterator

import numpy as np

from qloom.compiled import kernel, routine
from qloom.stacks.pursuit import game, states, tables
from qloom.stacks.pursuit.game import Grid
from qloom.stacks.pursuit.settings import Scenario
from qloom_model.state import Array

GAMMA = 0.5
_SOFTNESS = 1.4  # a path one move longer costs this many times more
_STAGES = 10
_LARGEST = 16  # cells a side. The states look the same on any larger grid.
_RESOLUTION = 32  # values are rounded to fit 12 bits, which is all that a bundle then needs


def learn(scenario: Scenario, episodes: int, seed: int) -> Iterator[tuple[int, Array]]:
    """The episodes so far and the table, after each stage."""
    width, height = min(scenario.width, _LARGEST), min(scenario.height, _LARGEST)
    grid, rng = Grid(width, height, 0, 2 * (width + height)), np.random.default_rng(seed)
    table, count = tables.zeroed(True, 0), episodes // _STAGES
    visits = np.zeros_like(table)
    for stage, epsilon in enumerate(np.geomspace(0.3, 0.05, _STAGES), 1):
        cells = game.starts(grid, count, rng)
        # A quarter start scattered, and a quarter meet the other kind of target.
        places = rng.random((len(cells[::4]), width * height)).argpartition(4, axis=1)[:, :5]
        cells[::4, :, 1], cells[::4, :, 0] = np.divmod(places, width)
        evades = (rng.random(count) < 0.25) != (scenario.target == "evader")
        _learn(grid, cells, evades, table, visits, epsilon, rng)
        yield stage * count, _finished(table, visits)


def _finished(table: Array, visits: Array) -> Array:
    """Rules out blocked moves. One never tried is valued as in its offset's commonest state."""
    first, done = states.sizes(True, 0)[0], table.copy()
    moves, tried = (one[first:].reshape(-1, 16, states.ACTIONS) for one in (done, visits))
    moves[:] = np.where(tried, moves, moves.min())
    most = moves[np.arange(len(moves)), tried.sum(axis=2).argmax(axis=1)]
    moves[:] = np.where(tried, moves, most[:, None])
    moves[:, np.arange(16)[:, None] >> np.arange(states.ACTIONS) & 1 == 1] = -np.inf
    return np.asarray((done * _RESOLUTION).round() / _RESOLUTION, np.float32)


@kernel
def _update(table: Array, visits: Array, state: int, action: int, total: float) -> None:
    visits[state, action] += 1
    root = np.sqrt(visits[state, action])  # α = n^−0.75
    table[state, action] += (total - table[state, action]) / (root * np.sqrt(root))


@routine
def _learn(
    grid: Grid,
    starts: Array,
    evades: Array,
    table: Array,
    visits: Array,
    epsilon: float,
    rng: np.random.Generator,
) -> None:
    goals: Array = np.empty(4, np.int64)
    asked, answers, costs = np.empty(4, np.int64), np.empty(4, np.int64), np.empty(4)
    for episode, cells in enumerate(starts):
        for _ in range(grid.most_steps):
            goals[:], farthest = -1, 0
            for rank in range(4):
                who, state, turns = states.goal_question(True, grid, cells, goals, rank)
                for taken in goals:
                    if taken >= 0:
                        table[state, (taken - turns) % 4] = -np.inf
                asked[rank] = state
                answers[rank] = tables.exploring(table, state, epsilon, rng.random())
                goals[who] = game.turned(answers[rank], turns)
                farthest = max(farthest, states.distance(cells, who))
                longer = game.path_length(cells, who, goals[who]) - farthest
                costs[rank] = _SOFTNESS**longer * game.inside(grid, cells, game.TARGET, goals[who])
            later = 0.0
            for rank in range(3, -1, -1):
                later -= costs[rank]
                _update(table, visits, asked[rank], answers[rank], later)
                if answers[rank] != tables.greedy(table, asked[rank]):
                    later = tables.value(table, asked[rank])

            for who, goal in enumerate(goals):
                state = states.move_state(True, grid, cells, who, goal)
                asked[who] = state if game.inside(grid, cells, game.TARGET, goal) else -1
                answers[who] = tables.exploring(table, state, epsilon, rng.random())
                game.move(grid, cells, who, game.turned(answers[who], goal))
                x, y = game.offset(cells, who, goal)
                costs[who] = np.sqrt((x - 1) ** 2 + y**2)
            caught = game.finish_step(grid, cells, evades[episode], rng.random())
            for who, goal in enumerate(goals):
                if asked[who] >= 0:  # else its sub-goal is beyond a wall, and it is spare
                    after = tables.value(table, states.move_state(True, grid, cells, who, goal))
                    total = GAMMA * after * (not caught) - costs[who]
                    _update(table, visits, asked[who], answers[who], total)
            if caught:
                break

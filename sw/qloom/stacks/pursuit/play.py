"""Many episodes side by side, with any table behind `act`: an array, or a bundle's Verilog."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from qloom.stacks.common.animation import Marks, animate
from qloom.stacks.pursuit import game, states
from qloom.stacks.pursuit.game import Grid
from qloom.stacks.pursuit.settings import Scenario
from qloom.support.compiled import routine
from qloom_model.arrays import Array

Act: TypeAlias = Callable[[Array], Array]  # from states to actions
Assign: TypeAlias = Callable[[Array, Array], Array]  # from cells and episode numbers to sub-goals

ASSIGNMENTS = np.array(list(itertools.permutations(range(4))))
BY_CORNER = np.array([2, 3, 0, 1])  # the side that each tracker starts beside


class Rollouts(NamedTuple):
    steps: Array  # (episodes,)
    caught: Array  # (episodes,)
    first: Array  # (frames, 5, 2): the first episode

    def metrics(self) -> dict[str, float]:
        error = self.steps.std(ddof=1) / len(self.steps) ** 0.5
        steps = {"capture_steps": self.steps.mean(), "standard_error": error}
        return steps | {"captured": self.caught.mean()}

    def animation(self, scenario: Scenario) -> str:
        pixels = max(2, 170 / max(scenario.width, scenario.height))
        trackers = Marks("trackers", "#1f77b4", self.first[:, : game.TARGET], pixels, trail=True)
        target = Marks(scenario.target, "#d62728", self.first[:, game.TARGET :], pixels, trail=True)
        return animate([trackers, target], 3, (scenario.width, scenario.height))


def greedy(table: Array) -> Act:
    return np.asarray(table.argmax(axis=1)).take


def play(
    scenario: Scenario, best: bool, act: Act, episodes: int, seed: int, assign: Assign | None = None
) -> Rollouts:
    """`best` says whose states the table has. `assign` takes the choice of sub-goals from it.

    Under one seed every method meets the same starts, and the target makes the same draws.
    """
    grid, rng = Grid.of(scenario), np.random.default_rng(seed)
    cells, live = game.starts(grid, episodes, rng), np.arange(episodes)
    steps, caught = np.zeros(episodes, int), np.zeros(episodes, bool)
    first = [cells[0].copy()]
    for _ in range(grid.max_steps):
        goals = assign(cells, live) if assign else _chosen(best, grid, cells, act)
        for agent in range(4):
            _move(grid, cells, goals, agent, act(_move_states(best, grid, cells, goals, agent)))
        done = _finish(grid, cells, scenario.target == "evader", rng.random(episodes)[live])
        first += [cells[0].copy()] * int(live[0] == 0)
        steps[live] += 1
        caught[live] = done
        cells, live = cells[~done], live[~done]
        if not len(live):
            break
    return Rollouts(steps, caught, np.array(first))


@routine
def min_max(grid: Grid, cells: Array) -> Array:
    """The sub-goals that make the longest path shortest, and then the sum of squares."""
    goals, lengths = np.empty((len(cells), 4), np.int64), np.empty((4, 4), np.int64)
    for n in range(len(cells)):
        for agent in range(4):
            for goal in range(4):
                exists = game.inside(grid, cells[n], game.TARGET, goal)
                lengths[agent, goal] = exists * game.path_length(cells[n], agent, goal)
        least = np.inf
        for one in ASSIGNMENTS:
            longest = squares = 0
            for agent in range(4):
                longest = max(longest, lengths[agent, one[agent]])
                squares += lengths[agent, one[agent]] ** 2
            cost = 1e8 * longest + squares
            if cost < least:
                least = cost
                for agent in range(4):
                    goals[n, agent] = one[agent]
    return goals


def _chosen(best: bool, grid: Grid, cells: Array, act: Act) -> Array:
    goals = np.full((len(cells), 4), -1)
    for rank in range(4):
        agent, state, rotation = _goal_states(best, grid, cells, goals, rank)
        goals[np.arange(len(cells)), agent] = (act(state) + rotation) % 4
    return goals


@routine
def _goal_states(best: bool, grid: Grid, cells: Array, goals: Array, rank: int) -> Array:
    found = np.empty((3, len(cells)), np.int64)
    for n in range(len(cells)):
        agent, state, rotation = states.goal_state(best, grid, cells[n], goals[n], rank)
        found[0, n], found[1, n], found[2, n] = agent, state, rotation
    return found


@routine
def _move_states(best: bool, grid: Grid, cells: Array, goals: Array, agent: int) -> Array:
    found = np.empty(len(cells), np.int64)
    for n in range(len(cells)):
        found[n] = states.move_state(best, grid, cells[n], agent, goals[n, agent])
    return found


@routine
def _move(grid: Grid, cells: Array, goals: Array, agent: int, actions: Array) -> None:
    for n in range(len(cells)):
        game.move(grid, cells[n], agent, game.rotated(actions[n], goals[n, agent]))


@routine
def _finish(grid: Grid, cells: Array, evades: bool, draws: Array) -> Array:
    done = np.empty(len(cells), np.bool_)
    for n in range(len(cells)):
        done[n] = game.finish_step(grid, cells[n], evades, draws[n])
    return done

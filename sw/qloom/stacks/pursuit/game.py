"""The rules. `cells` is (5, 2): the x and y of four trackers, and then of the target."""

from typing import NamedTuple

import numpy as np

from qloom.compiled import kernel, loop
from qloom.stacks.pursuit.settings import Scenario
from qloom_model.state import Array

# Moves and sub-goals count clockwise: right, down, left, up. y runs down.
DX, DY = (1, 0, -1, 0, 0), (0, 1, 0, -1, 0)
STAY = TARGET = 4


class Grid(NamedTuple):
    width: int
    height: int
    radius: int
    most_steps: int

    @classmethod
    def of(cls, scenario: Scenario) -> "Grid":
        return cls(scenario.width, scenario.height, scenario.radius, scenario.most_steps)


def starts(grid: Grid, count: int, rng: np.random.Generator) -> Array:
    """(count, 5, 2): trackers in the corners, clockwise from (0, 0), and the target anywhere."""
    right, bottom = grid.width - 1, grid.height - 1
    corners = np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)])
    free = np.delete(np.arange(grid.width * grid.height), corners @ (1, grid.width))
    cells = np.empty((count, 5, 2), np.int64)
    cells[:, :TARGET] = corners
    cells[:, TARGET, 1], cells[:, TARGET, 0] = np.divmod(rng.choice(free, count), grid.width)
    return cells


@kernel
def inside(grid: Grid, cells: Array, who: int, way: int) -> bool:
    """Whether the cell that way is on the grid."""
    x, y = cells[who, 0] + DX[way], cells[who, 1] + DY[way]
    return bool(0 <= x < grid.width and 0 <= y < grid.height)


@kernel
def open_to(grid: Grid, cells: Array, who: int, way: int) -> bool:
    """Whether it is empty too."""
    x, y = cells[who, 0] + DX[way], cells[who, 1] + DY[way]
    empty = inside(grid, cells, who, way)
    for other in range(5):
        empty &= (cells[other, 0] != x) | (cells[other, 1] != y)
    return empty


@loop
def move(grid: Grid, cells: Array, who: int, way: int) -> None:
    """A move into a wall or another piece is a stay."""
    if open_to(grid, cells, who, way):
        cells[who, 0] += DX[way]
        cells[who, 1] += DY[way]


@loop
def finish_step(grid: Grid, cells: Array, evades: bool, draw: float) -> bool:
    """Whether the target is caught. If not, it moves by `draw`, which is uniform in [0, 1)."""
    ways, farthest, count, caught = 0, -1, 0, True
    for way in range(5):
        free = open_to(grid, cells, TARGET, way)
        caught &= not free
        if evades and (free or way == STAY):
            x, y, nearest = cells[TARGET, 0] + DX[way], cells[TARGET, 1] + DY[way], 1 << 30
            for who in range(TARGET):
                nearest = min(nearest, abs(x - cells[who, 0]) + abs(y - cells[who, 1]))
            if nearest > farthest:
                ways, farthest, count = 0, nearest, 0
            if nearest == farthest:  # a list of the best ways, three bits each
                ways, count = ways << 3 | way, count + 1
    move(grid, cells, TARGET, ways >> 3 * int(draw * count) & 7 if evades else int(draw * 5))
    return caught


@kernel
def offset(cells: Array, who: int, turns: int) -> tuple[int, int]:
    """From the target to a tracker, in the frame where the way `turns` points right."""
    x, y = cells[who, 0] - cells[TARGET, 0], cells[who, 1] - cells[TARGET, 1]
    return x * DX[turns] + y * DY[turns], y * DX[turns] - x * DY[turns]


@kernel
def turned(way: int, turns: int) -> int:
    """A way in that frame, as the grid's."""
    return way if way == STAY else (way + turns) % 4


@kernel
def path_length(cells: Array, who: int, goal: int) -> int:
    """Moves to a sub-goal, going round the target."""
    x, y = offset(cells, who, goal)
    return abs(x - 1) + abs(y) + 2 * (y == 0 and x < 0)

"""What the tables see. A method's one array has its sub-goal states, and then its move states.

`goals` is (4,): each tracker's sub-goal in this step, or −1 until it has chosen.
"""

from qloom.compiled import kernel, loop
from qloom.stacks.pursuit.game import TARGET, Grid, inside, offset, open_to, turned
from qloom_model.state import Array

ACTIONS = 5
REACH = 6  # `best` scales a longer offset down to this
_FIRST = 0, 512, 768, 896, 960  # by how many trackers have chosen
# From 3·sign(y) + sign(x) + 4 to a sector, clockwise from the right.
_SECTOR = 5, 6, 7, 4, 0, 0, 3, 2, 1


@kernel
def sizes(best: bool, radius: int) -> tuple[int, int]:
    """The numbers of sub-goal states and of move states."""
    if best:
        return _FIRST[4] * 18, (2 * REACH + 1) ** 2 * 16
    return (2 * radius + 1) ** 2 * 16, (2 * radius + 3) ** 2


@kernel
def clamped(x: int, y: int, radius: int) -> tuple[int, int]:
    return max(-radius, min(radius, x)), max(-radius, min(radius, y))


@kernel
def square(x: int, y: int, radius: int) -> int:
    """The index of an offset within a radius."""
    return (y + radius) * (2 * radius + 1) + x + radius


@loop
def goal_question(
    best: bool, grid: Grid, cells: Array, goals: Array, rank: int
) -> tuple[int, int, int]:
    """Who chooses next, in which state, and by how many turns the answer is to be turned."""
    if not best:
        taken = 0
        for other in range(rank):
            taken |= 8 >> goals[other]
        x, y = offset(cells, rank, 0)
        x, y = clamped(x, y, grid.radius)
        return rank, square(x, y, grid.radius) * 16 + taken, 0

    order = _farthest_first(cells)
    who = order >> 2 * rank & 3
    turns, diagonal = divmod(_sector(cells, who, 0), 2)
    others = 0
    for place in range(4):
        other = order >> 2 * place & 3
        if place < rank:
            others = 4 * others + (goals[other] - turns) % 4
        elif place > rank:
            others = 8 * others + _sector(cells, other, turns)
    walls = 3 * _wall(grid, cells, turns) + _wall(grid, cells, turned(1, turns))
    return who, ((_FIRST[rank] + others) * 9 + walls) * 2 + diagonal, turns


@loop
def move_state(best: bool, grid: Grid, cells: Array, who: int, goal: int) -> int:
    """In the frame where the sub-goal is on the target's right. So is the answer."""
    first, _ = sizes(best, grid.radius)
    x, y = offset(cells, who, goal)
    if not best:
        x, y = clamped(x - 1, y, grid.radius + 1)
        return first + square(x, y, grid.radius + 1)
    longest, blocked = max(abs(x), abs(y), REACH), 0
    for way in range(4):
        blocked |= (not open_to(grid, cells, who, turned(way, goal))) << way
    return first + square(_scaled(x, longest), _scaled(y, longest), REACH) * 16 + blocked


@kernel
def _scaled(part: int, longest: int) -> int:
    return _sign(part) * max(1, abs(part) * REACH // longest)


@kernel
def _sign(value: int) -> int:
    return (value > 0) - (value < 0)


@kernel
def _sector(cells: Array, who: int, turns: int) -> int:
    x, y = offset(cells, who, turns)
    return _SECTOR[3 * _sign(y) + _sign(x) + 4]


@kernel
def _wall(grid: Grid, cells: Array, way: int) -> int:
    """1 if the target has a wall that way, 2 if it has one the other way."""
    ahead, behind = inside(grid, cells, TARGET, way), inside(grid, cells, TARGET, turned(2, way))
    return (not ahead) + 2 * (not behind)


@kernel
def distance(cells: Array, who: int) -> int:
    """To the target, along the grid."""
    x, y = offset(cells, who, 0)
    return abs(x) + abs(y)


@kernel
def _farthest_first(cells: Array) -> int:
    """The trackers in order, two bits each. Of equals, the lowest comes first."""
    order = 0
    for who in range(4):
        place = 0
        for other in range(4):
            place += 4 * distance(cells, other) - other > 4 * distance(cells, who) - who
        order |= who << 2 * place
    return order

"""The settings of a run. The command line is built from this class, so a default stands once."""

from dataclasses import dataclass
from typing import TypeAlias

from qloom.hw.parameters import MAX_SLOTS
from qloom.support.errors import QloomError
from qloom.support.options import Options, option
from qloom_model.rules import RULE_NAMES, RULES

Schedule: TypeAlias = float | tuple[float, float]  # a constant, or the first and the last value

MAX_COUNT = 2**32 - 1
MAX_STEPS = 2**16 - 1
MAX_PERIOD = 2**24 - 1
SCHEDULES = "alpha", "epsilon"


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """One table's run

    None means that the value follows from the problem.
    """

    rule: str = option("q", "the learning rule", RULE_NAMES)
    backend: str = option("model", "what computes the run", ("float", "model", "rtl"))
    seed: int = option(0, "fixes the result", (0, 2**63 - 1))
    updates: int | None = option(
        None,
        "length in updates (default: 4 million, or more by the problem)",
        (1, MAX_COUNT),
    )
    episodes: int | None = option(None, "length in episodes", (1, MAX_COUNT))
    actors: int | None = option(
        None,
        "trajectories that share the table (default: one sequential learner)",
        (1, MAX_SLOTS),
    )
    alpha: Schedule | None = option(
        None,
        "step size: constant, or falling geometrically (default: from 0.5 to 2^-12 or less)",
        (2**-16, 1),
        metavar="X[:Y]",
    )
    gamma: float | None = option(None, "the discount (default: the problem's, or 0.99)", (0, 1))
    epsilon: Schedule | None = option(
        None,
        "exploration: constant, or falling linearly (default: 1:0.25, or 0.05 for sarsa)",
        (0, 1),
        metavar="X[:Y]",
    )
    exploring_starts: bool = option(True, "start training episodes in every reachable state")
    step_limit: int | None = option(
        None, "truncate an episode after so many steps (default: 100)", (1, MAX_STEPS)
    )
    target_period: int | None = option(
        None,
        "updates between copies of the target table (default: 4·S·A)",
        (1, MAX_PERIOD),
    )
    q_bits: int | None = option(
        None, "width of a Q value (default: 24, or 32 if the problem needs it)", (8, 32)
    )
    rounding: str = option("stochastic", "of each update", ("stochastic", "nearest"))
    curve_points: int = option(
        8, "points of the learning curve for each tenfold of updates", (1, 200)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in SCHEDULES:
            if isinstance(value := getattr(self, name), tuple) and value[0] < value[1]:
                raise QloomError(f"{name} is {value}; give a schedule that falls, or a constant")
        if self.updates and self.episodes:
            raise QloomError("updates and episodes both set the length; give one of them")
        if (
            self.episodes
            and (self.episodes + (self.actors or 0)) * (self.step_limit or 1) > MAX_COUNT
        ):
            raise QloomError(
                f"{self.episodes:,} episodes of up to {self.step_limit or 1} steps could pass the "
                f"limit of {MAX_COUNT:,} updates; give fewer, or give updates"
            )

    @property
    def on_policy(self) -> bool:
        """Whether the rule learns the values of the policy that it follows, exploration and all."""
        return RULES[self.rule].controls.on_policy


def ends(schedule: Schedule) -> tuple[float, float]:
    """A schedule's first and last value."""
    return schedule if isinstance(schedule, tuple) else (schedule, schedule)

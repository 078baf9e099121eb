"""The settings of a run. The command line is built from this class, so a default stands once."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from qloom.hw.parameters import MAX_SLOTS
from qloom.support.errors import QloomError
from qloom.support.options import Options, option

Schedule: TypeAlias = float | tuple[float, float]  # a constant, or the first and the last value

MAX_COUNT = 2**32 - 1
MAX_STEPS = 2**16 - 1
MAX_PERIOD = 2**24 - 1
SEEDS = 10  # in a sweep
# What a bundle learns with, where neither its run nor its user says.
LEARNING: dict[str, Any] = {"rule": "q", "alpha": 0.0625, "gamma": None, "epsilon": 0.05, "seed": 0}


@dataclass(frozen=True)
class Settings(Options):
    """One table's run. None means that the value follows from the problem."""

    rule: str = option("q", "choice", "the learning rule", ("q", "target", "double"))
    backend: str = option("model", "choice", "what computes the run", ("float", "model", "rtl"))
    seed: int = option(0, "integer", "fixes the result", (0, 2**63 - 1))
    updates: int | None = option(
        None,
        "integer",
        "length in updates (default: 4 million, or more by the problem)",
        (1, MAX_COUNT),
    )
    episodes: int | None = option(None, "integer", "length in episodes", (1, MAX_COUNT))
    actors: int | None = option(
        None,
        "integer",
        "trajectories that share the table (default: one sequential learner)",
        (1, MAX_SLOTS),
    )
    alpha: Schedule | None = option(
        None,
        "schedule",
        "step size: constant, or falling geometrically (default: from 0.5 to 2^-12 or less)",
        (2**-16, 1),
    )
    gamma: float | None = option(
        None, "number", "discount (default: 0.8125 for jamming, else 0.99)", (0, 1)
    )
    epsilon: Schedule | None = option(
        None, "schedule", "exploration: constant, or falling linearly (default: 1:0.25)", (0, 1)
    )
    exploring_starts: bool = option(
        True, "flag", "start training episodes in every reachable state"
    )
    step_limit: int | None = option(
        None, "integer", "truncate an episode after so many steps (default: 100)", (1, MAX_STEPS)
    )
    target_period: int | None = option(
        None,
        "integer",
        "updates between copies of the target table (default: 4·S·A)",
        (1, MAX_PERIOD),
    )
    q_bits: int | None = option(
        None, "integer", "width of a Q value (default: 24, or 32 if the problem needs it)", (8, 32)
    )
    rounding: str = option("stochastic", "choice", "of each update", ("stochastic", "nearest"))
    curve_points: int = option(
        8, "integer", "points of the learning curve for each tenfold of updates", (1, 200)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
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


def ends(schedule: Schedule) -> tuple[float, float]:
    """A schedule's first and last value."""
    return schedule if isinstance(schedule, tuple) else (schedule, schedule)

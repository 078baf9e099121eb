"""The settings of a run. The command line is built from this class, so a default stands once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, NoReturn, Self, TypeAlias

from qloom.errors import QloomError
from qloom.hw.parameters import MAX_SLOTS

Schedule: TypeAlias = float | tuple[float, float]  # a constant, or the first and the last value

MAX_COUNT = 2**32 - 1
MAX_STEPS = 2**16 - 1
MAX_PERIOD = 2**24 - 1
SEEDS = 10  # in a sweep
# What a bundle learns with, where neither its run nor its user says.
LEARNING: dict[str, Any] = {"rule": "q", "alpha": 0.0625, "gamma": None, "epsilon": 0.05, "seed": 0}


def _option(default: Any, kind: str, text: str, allowed: Any = None) -> Any:
    """A setting. `allowed` is its choices, or its lowest and highest value."""
    return field(default=default, metadata={"kind": kind, "help": text, "allowed": allowed})


@dataclass(frozen=True)
class Settings:
    """One table's run. None means that the value follows from the problem."""

    rule: str = _option("q", "choice", "the learning rule", ("q", "target", "double"))
    backend: str = _option("model", "choice", "what computes the run", ("float", "model", "rtl"))
    seed: int = _option(0, "integer", "fixes the result", (0, 2**63 - 1))
    updates: int | None = _option(
        None,
        "integer",
        "length in updates (default: 4 million, or more by the problem)",
        (1, MAX_COUNT),
    )
    episodes: int | None = _option(None, "integer", "length in episodes", (1, MAX_COUNT))
    actors: int | None = _option(
        None,
        "integer",
        "trajectories that share the table (default: one sequential learner)",
        (1, MAX_SLOTS),
    )
    alpha: Schedule | None = _option(
        None,
        "schedule",
        "step size: constant, or falling geometrically (default: from 0.5 to 2^-12 or less)",
        (2**-16, 1),
    )
    gamma: float | None = _option(
        None, "number", "discount (default: 0.8125 for jamming, else 0.99)", (0, 1)
    )
    epsilon: Schedule | None = _option(
        None, "schedule", "exploration: constant, or falling linearly (default: 1:0.25)", (0, 1)
    )
    exploring_starts: bool = _option(
        True, "flag", "start training episodes in every reachable state"
    )
    step_limit: int | None = _option(
        None, "integer", "truncate an episode after so many steps (default: 100)", (1, MAX_STEPS)
    )
    target_period: int | None = _option(
        None,
        "integer",
        "updates between copies of the target table (default: 4·S·A)",
        (1, MAX_PERIOD),
    )
    q_bits: int | None = _option(
        None, "integer", "width of a Q value (default: 24, or 32 if the problem needs it)", (8, 32)
    )
    rounding: str = _option("stochastic", "choice", "of each update", ("stochastic", "nearest"))
    curve_points: int = _option(
        8, "integer", "points of the learning curve for each tenfold of updates", (1, 200)
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                kind, allowed = setting.metadata["kind"], setting.metadata["allowed"]
                object.__setattr__(self, setting.name, _checked(setting.name, value, kind, allowed))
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

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Settings from a user's keyword arguments."""
        known = [setting.name for setting in fields(cls)]
        for name in given.keys() - known:
            raise QloomError(f"there is no setting {name!r}; choose from {', '.join(known)}")
        return cls(**given)


def ends(schedule: Schedule) -> tuple[float, float]:
    """A schedule's first and last value."""
    return schedule if isinstance(schedule, tuple) else (schedule, schedule)


def spelled(value: Any) -> str:
    """A setting as the command line takes it."""
    if isinstance(value, tuple):
        return ":".join(map(spelled, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _checked(name: str, value: Any, kind: str, allowed: Any) -> Any:
    """The value as a plain Python one, if it is allowed."""

    def refuse(wanted: str) -> NoReturn:
        raise QloomError(f"{name} is {value!r}; give {wanted}")

    if kind == "flag":
        return bool(value) if value in (True, False) else refuse("True or False")
    if kind == "choice":
        return value if value in allowed else refuse("one of " + ", ".join(allowed))
    if kind == "schedule" and isinstance(value, tuple | list) and len(value) == 2:
        first, last = (_checked(name, end, "number", allowed) for end in value)
        return (first, last) if first >= last else refuse("a schedule that falls, or a constant")
    low, high = allowed
    if not (isinstance(value, Real) and low <= value <= high):
        refuse(f"a number from {low:.3g} to {high:,}")
    if kind != "integer":
        return float(value)
    whole: Any = value
    return int(whole) if whole % 1 == 0 else refuse("a whole number")

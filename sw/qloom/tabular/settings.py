"""The settings of a run. The command line is built from this class, so a default stands once."""

from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, NoReturn, Self, TypeAlias

from qloom.errors import QloomError

Schedule: TypeAlias = float | tuple[float, float]  # a constant, or the first and the last value

MAX_COUNT = 2**32 - 1
MAX_PERIOD = 2**24 - 1
Q_BITS = 24


def _option(default: Any, kind: str, text: str, allowed: Any = None) -> Any:
    """A setting. `allowed` is its choices, or its lowest and highest value."""
    return field(default=default, metadata={"kind": kind, "help": text, "allowed": allowed})


@dataclass(frozen=True)
class Settings:
    """One learner's run. None means that the value follows from the problem."""

    rule: str = _option("q", "choice", "the learning rule", ("q", "target", "double"))
    backend: str = _option("model", "choice", "what computes the run", ("float", "model", "rtl"))
    seed: int = _option(0, "integer", "fixes the result", (0, 2**63 - 1))
    updates: int | None = _option(
        None, "integer", "length in updates (default: by the problem's size)", (1, MAX_COUNT)
    )
    episodes: int | None = _option(None, "integer", "length in episodes", (1, MAX_COUNT))
    alpha: Schedule = _option(
        (0.5, 2**-12),
        "schedule",
        "step size: a constant, or FIRST:LAST, falling geometrically",
        (2**-16, 1),
    )
    gamma: float | None = _option(
        None, "number", "discount (default: 0.8125 for jamming, else 0.99)", (0, 1)
    )
    epsilon: Schedule = _option(
        (1.0, 0.25), "schedule", "exploration: a constant, or FIRST:LAST, falling linearly", (0, 1)
    )
    exploring_starts: bool = _option(
        True, "flag", "start training episodes in every reachable state"
    )
    step_limit: int = _option(
        100, "integer", "truncate an episode after so many steps", (1, 2**16 - 1)
    )
    target_period: int | None = _option(
        None,
        "integer",
        "updates between copies of the target table (default: 4·S·A)",
        (1, MAX_PERIOD),
    )
    q_bits: int = _option(Q_BITS, "integer", "width of a Q value", (8, 32))
    rounding: str = _option("stochastic", "choice", "of each update", ("stochastic", "nearest"))

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                kind, allowed = setting.metadata["kind"], setting.metadata["allowed"]
                object.__setattr__(self, setting.name, _checked(setting.name, value, kind, allowed))
        if self.updates and self.episodes:
            raise QloomError("updates and episodes both set the length; give one of them")
        if self.episodes and self.episodes * self.step_limit > MAX_COUNT:
            raise QloomError(
                f"{self.episodes:,} episodes of up to {self.step_limit} steps could pass the "
                f"limit of {MAX_COUNT:,} updates; give fewer, or give updates"
            )

    def resolved(self, pairs: int, gamma: float) -> Self:
        """Fill in what follows from a problem of so many state-action pairs."""
        length = None if self.episodes else min(max(4_000_000, 4000 * pairs), MAX_COUNT)
        return replace(
            self,
            updates=self.updates or length,
            gamma=gamma if self.gamma is None else self.gamma,
            target_period=self.target_period or min(4 * pairs, MAX_PERIOD),
        )


def ends(schedule: Schedule) -> tuple[float, float]:
    """A schedule's first and last value."""
    return schedule if isinstance(schedule, tuple) else (schedule, schedule)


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
    return (
        int(float(value) if not isinstance(value, Integral) else value)
        if value % 1 == 0
        else refuse("a whole number")
    )

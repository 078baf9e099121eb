"""The pursuit scenario, and the settings of its commands."""

from dataclasses import dataclass

from qloom.stacks.common.stack import Seeded
from qloom.support.options import Options, option

METRICS = {
    "capture_steps": "the mean steps until the target is caught; fewer is better",
    "standard_error": "of that mean",
    "captured": "the share of episodes that end in a capture",
}
TABLES = "two_step", "two_step_core", "best"
METHODS = (
    "two_step",
    "two_step_core",
    "fixed_any",
    "fixed_corner",
    "min_max",
    "min_max_best_moves",
    "best",
)


@dataclass(frozen=True)
class Scenario(Options):
    width: int = option(10, "columns of the grid", (3, 1000))
    height: int = option(10, "its rows", (3, 1000))
    target: str = option("walker", "how the target moves", ("walker", "evader"))
    step_limit: int = option(
        0, "steps before giving up; 0 means 10 × (width + height)", (0, 100_000)
    )
    radius: int = option(2, "how far the paper's trackers sense", (1, 20), tied="two_step")

    @property
    def max_steps(self) -> int:
        return self.step_limit or 10 * (self.width + self.height)


@dataclass(frozen=True)
class Training(Seeded):
    episodes: int = option(400_000, "that `best` learns from", (20, 10**8))
    backend: str = option("model", "the core that learns a move table", ("float", "model", "rtl"))


@dataclass(frozen=True)
class Evaluation(Seeded):
    episodes: int = option(10_000, "for each method", (2, 10**6))
    methods: tuple[str, ...] = option(METHODS, "only these", METHODS, many=True)


@dataclass(frozen=True)
class Export(Seeded):
    method: str = option("best", "whose tables to export", TABLES)
    learn: bool = option(False, "put them in the online learner, and not in a ROM")
    episodes: int = option(1000, "to run in closed loop", (2, 10**6))

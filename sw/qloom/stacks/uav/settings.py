"""The UAVs' scenario, and the settings of its commands. Lengths are in km, and time in steps."""

from dataclasses import dataclass

from qloom.stacks.common.stack import Deep, Seeded
from qloom.support.errors import QloomError
from qloom.support.options import Options, option

METRICS = {
    "crlb_geomean": "the geometric mean of the targets' bound, in km²; less is better",
    "te": "the paper's tracking effect, Σ −log₁₀ of that bound over an episode; more is better",
    "reward": "a UAV's mean return, up to the first violation",
    "violations": "moves that break a constraint, in all the episodes together",
    "repairs": "moves that were changed to keep the constraints, likewise",
}
LEARNED = "mappo_sa", "mappo", "maddpg", "matd3"
METHODS = *LEARNED, "scripted", "scripted_close"


@dataclass(frozen=True)
class Scenario(Options):
    uavs: int = option(6, "in the team", (1, 64), tied="")
    targets: int = option(3, "to track", (1, 64), tied="")
    jammer_chance: float = option(0.5, "that a target jams", (0, 1))
    steps: int = option(300, "in an episode", (1, 3000))
    move_km: float = option(0.2, "d0: a UAV's longest move", (0.001, 10))
    apart_km: float = option(0.01, "d1: the least distance between UAVs", (0, 1.9))
    standoff_km: float = option(0.4, "d2: and from a target", (0.01, 100))
    prediction_km: float = option(0.01, "a predicted position's error an axis", (0, 10))
    margin: float = option(6.0, "of those errors, that a repair adds to d2", (0, 20))
    nearest_km: float = option(15.0, "targets start from this range", (0.1, 1000))
    farthest_km: float = option(25.0, "to this", (0.1, 1000))
    slowest_km: float = option(0.05, "and move from this far in a step", (0, 10))
    fastest_km: float = option(0.15, "to this", (0, 10))
    position_noise_km: float = option(0.001, "a target's, in a step", (0, 1))
    velocity_noise_km: float = option(1e-4, "and its velocity's", (0, 1))
    range_factor: float = option(1e13, "active: r⁴ over a range's variance", (1, 1e20))
    bearing_factor: float = option(1e13, "and over a bearing's", (1, 1e20))
    passive_factor: float = option(1e14, "passive: r² over a bearing's", (1, 1e20))
    prior_km: float = option(1.0, "the error an axis with no radar", (1e-3, 1000))
    own_weight: float = option(1.0, "α: of the difference reward", (0, 100))
    penalty: float = option(5000.0, "for a violation, which ends an episode", (0, 10**6))

    def __post_init__(self) -> None:
        super().__post_init__()
        for low, high in ("nearest_km", "farthest_km"), ("slowest_km", "fastest_km"):
            if getattr(self, low) > getattr(self, high):
                raise QloomError(f"{low} is over {high}; exchange them")

    @property
    def safe_km(self) -> float:
        """From a target's predicted position."""
        return self.standoff_km + self.margin * self.prediction_km


@dataclass(frozen=True)
class Training(Deep):
    methods: tuple[str, ...] = option(LEARNED, "only these", LEARNED, many=True)
    seeds: int = option(3, "runs of each, of which the best is kept", (1, 100))
    ppo_rounds: int = option(120, "each of 16 episodes", (1, 10**6))
    td3_rounds: int = option(40, "the same, for MADDPG and MATD3", (2, 10**6))
    epochs: int = option(4, "of PPO over each round", (1, 100))
    guide: float = option(10.0, "weight of each UAV's pull to its own target", (0, 1000))
    gamma: float = option(0.9, "the discount", (0, 1))
    width: int = option(64, "of a hidden layer", (1, 1024))
    depth: int = option(2, "hidden layers", (1, 7))
    learning_rate: float = option(1e-3, "of every network", (1e-9, 1e9))


PRESETS = {
    "paper": {
        "seeds": 10,
        "ppo_rounds": 1250,
        "td3_rounds": 1250,
        "epochs": 15,
        "guide": 0,
        "gamma": 0.99,
        "width": 256,
        "depth": 5,
        "learning_rate": 5e-5,
    }
}


@dataclass(frozen=True)
class Evaluation(Seeded):
    episodes: int = option(1000, "for each method", (1, 100_000))
    methods: tuple[str, ...] = option(METHODS, "only these", METHODS, many=True)


@dataclass(frozen=True)
class Export(Seeded):
    method: str = option("mappo_sa", "the actor to export", LEARNED)
    episodes: int = option(50, "to fly in closed loop", (1, 100_000))
    weight_bits: int | None = option(
        None, "of the engine (default: the narrowest that keeps the policy)", (8, 18)
    )

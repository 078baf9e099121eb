"""The radar's scenario, and the settings of its commands."""

import math
from dataclasses import MISSING, dataclass

from qloom.stacks.common.stack import Deep, Seeded
from qloom.support.errors import QloomError
from qloom.support.options import Options, option

METRICS = {
    "worst_rmse_m": "the worst target's true error, over the judged frames; less is better",
    "standard_error_m": "of that figure, by the bootstrap",
    "worst_bound_m": "the tracker's own bound (BCRLB) on the worst target",
    "nees": "the squared error over what the tracker claims: 1 is honest, and more too sure",
    "beams": "the mean number lit",
    "unseen_worst_rmse_m": "as the other unseen columns, on random scenes that change manoeuvre",
}
GAMMAS = {"ddpg": 0.0, "ddpg_0.5": 0.5, "ddpg_0.99": 0.99}
LEARNED = "best", *GAMMAS
BASELINES = "cv_myopic", "turn_myopic", "true_myopic", "round_robin"
METHODS = *BASELINES, "lstm_myopic", *LEARNED


@dataclass(frozen=True)
class Target(Options):
    x_km: float = option(MISSING, "where it starts, east of the radar", (-1000, 1000))
    y_km: float = option(MISSING, "and north", (-1000, 1000))
    vx_m_s: float = option(0.0, "its first velocity, east", (-2000, 2000))
    vy_m_s: float = option(0.0, "and north", (-2000, 2000))
    turn_hz: float = option(0.0, "full turns a second, to the left", (-0.05, 0.05))
    change_frame: int = option(0, "when that changes, or 0 for never", (0, 10_000))
    later_turn_hz: float = option(0.0, "and to what", (-0.05, 0.05))

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.hypot(self.x_km, self.y_km) < 1:
            raise QloomError("x_km and y_km are within 1 km of the radar; start farther out")


_TABLE_1 = tuple(
    Target(100.0, 100.0, 200.0 * east, 200.0 * north, 0.0035 * left)
    for east, north, left in [
        *((-1, -1, left) for left in (-1, 1, 0, -1)),
        *((1, -1, left) for left in (1, 0)),
        (1, 1, 0),
        (-1, 1, 1),
    ]
)


@dataclass(frozen=True)
class Scenario(Options):
    beams: int = option(5, "the most targets lit in a frame", (1, 64), tied="ddpg")
    min_power: float = option(0.1, "a beam's least share of the power", (0, 1))
    max_power: float = option(1.0, "and its most", (0.001, 1))
    frames: int = option(50, "in a run", (2, 1000))
    judged_from: int = option(20, "the first frame that the figures count", (1, 1000))
    interval_s: float = option(2.0, "between frames", (0.01, 20), tied="")
    snr: float = option(100.0, "at full power and the range below", (0.01, 10**6))
    snr_range_km: float = option(141.4, "it falls with the fourth power", (1, 2000))
    bandwidth_mhz: float = option(2.0, "sets the range error", (0.01, 100))
    pulse_ms: float = option(1.0, "with the wavelength, the rate error", (0.001, 100))
    wavelength_m: float = option(0.3, "of the carrier", (0.001, 10))
    beamwidth_deg: float = option(1.0, "sets the bearing error", (0.01, 30))
    rcs: str = option("constant", "each target's reflection", ("constant", "fluctuating"))
    bound: str = option("position", "what the BCRLB sums", ("position", "state"))
    process_noise_m2_s3: float = option(0.1, "the targets' own", (1e-6, 1000))
    first_error_m: float = option(100.0, "of a track, on each axis", (0.1, 10_000))
    first_error_m_s: float = option(10.0, "and in velocity", (0.01, 1000))
    targets: tuple[Target, ...] = option(_TABLE_1, "The targets", tied="ddpg")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.targets) <= 64:
            raise QloomError(f"there are {len(self.targets)} targets; list from 1 to 64")
        if self.judged_from > self.frames:
            raise QloomError(f"judged_from is past the last of {self.frames} frames; lower it")
        min_beams, max_beams = self.beam_counts
        if min_beams > max_beams or self.min_power > self.max_power:
            raise QloomError(
                f"up to {min(self.beams, len(self.targets))} beams cannot share the power between "
                f"min_power = {self.min_power} and max_power = {self.max_power}; widen them"
            )

    @property
    def judged(self) -> slice:
        """The frames that the figures count."""
        return slice(self.judged_from - 1, None)

    @property
    def first_std(self) -> list[float]:
        """Of a track's x, vx, y and vy."""
        return [self.first_error_m, self.first_error_m_s] * 2

    @property
    def beam_counts(self) -> tuple[int, int]:
        """The fewest and the most beams that can use exactly all the power."""
        max_beams = min(self.beams, len(self.targets), int(1 / max(self.min_power, 1e-3) + 1e-9))
        return math.ceil(1 / self.max_power - 1e-9), max_beams


@dataclass(frozen=True)
class Training(Deep):
    methods: tuple[str, ...] = option(LEARNED, "only these allocators", LEARNED, many=True)
    lstm_rounds: int = option(200, "each of 10 batches of 256 tracks", (1, 10**6))
    best_rounds: int = option(300, "generations of `best`", (1, 10**6))
    ddpg_rounds: int = option(100, "each of 32 episodes", (2, 10**6))
    ddpg_updates: float = option(4.0, "for each step of those 32", (0.5, 1000))
    width: int = option(64, "of DDPG's two hidden layers", (1, 1024))
    learning_rate: float = option(1e-3, "DDPG's", (1e-9, 1e9))
    tau: float = option(0.005, "the pace of its target networks", (1e-6, 1))


PRESETS = {
    "paper": {
        "lstm_rounds": 20_000,
        "ddpg_rounds": 313,
        "ddpg_updates": 32,
        "width": 256,
        "learning_rate": 1e-4,
        "tau": 1e-3,
    }
}


@dataclass(frozen=True)
class Evaluation(Seeded):
    trials: int = option(100, "runs of each method", (2, 10_000))
    methods: tuple[str, ...] = option(METHODS, "only these", METHODS, many=True)
    unseen: int = option(10, "random scenarios whose targets change manoeuvre", (0, 100))
    prior: str = option(
        "moments", "the LSTM's mixture, or one draw of its parts", ("moments", "sampled")
    )


@dataclass(frozen=True)
class Export(Seeded):
    method: str = option("best", "the allocator to export", LEARNED)
    trials: int = option(100, "runs in closed loop", (2, 10_000))
    weight_bits: int = option(16, "width of the engine's weights", (8, 18))

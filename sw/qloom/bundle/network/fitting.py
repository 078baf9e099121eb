"""Choose an engine and a width of weight for a network, and keep data back to judge them by."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qloom.bundle.network import quantise
from qloom.bundle.network.accuracy import AIM, LIMIT, Accuracy, usual_range
from qloom.bundle.network.scales import Scales
from qloom.errors import QloomError
from qloom.hw.ecp5 import BLOCK_RAMS
from qloom.hw.engine.size import Engine, check_room
from qloom.networks.network import Network
from qloom_model.engine import saturated_inputs
from qloom_model.state import Array

WIDTHS = 8, 10, 12, 14, 16, 18
FEWEST_ROWS = 8
_MULTIPLIERS, _CLOCKS = (16, 32, 64, 128), 1000  # by default, the fewest that are about this fast
_MOST_ROWS, _MOST_VALUES = 40_000, 1 << 24  # of the data that are used
_SAFE = AIM / 3  # as other rows may fare worse
_TRUSTED = 100  # fewer rows than this cannot show that a narrow weight is safe


@dataclass(frozen=True)
class Wishes:
    """What the user asks of the hardware. None leaves it to the network."""

    weight_bits: int | None = None
    multipliers: int | None = None
    block_rams: int | None = None  # the most that it may take
    engine: Engine | None = None  # one that is already built
    lossy: bool = False

    def engines(self, widths: list[int]) -> list[Engine]:
        """Those to try, from the narrowest. Refuses a network that fits none."""
        if self.engine:
            if (self.weight_bits, self.multipliers, self.block_rams) != (None,) * 3:
                raise QloomError("that engine has its size; leave out the options that set one")
            self.engine.check_holds(widths)
            return [self.engine]
        weights = sum(inputs * outputs for inputs, outputs in pairwise(widths))
        enough = next((n for n in _MULTIPLIERS if weights <= n * _CLOCKS), _MULTIPLIERS[-1])
        sizes = [
            Engine.fitting(widths, enough if self.multipliers is None else self.multipliers, bits)
            for bits in (WIDTHS if self.weight_bits is None else [self.weight_bits])
        ]
        room, part = (
            (BLOCK_RAMS, "the LFE5U-85F")
            if self.block_rams is None
            else (self.block_rams, "your part")
        )
        what = f"block RAMs for {weights:,} weights of {sizes[0].weight_bits} bits,"
        check_room(
            what, sizes[0].block_rams, room, part, "shrink it, or give a larger part's --block-rams"
        )
        return [size for size in sizes if size.block_rams <= room]


class Fitted(NamedTuple):
    """An engine, and how the network fares on it in rows that had no part in any choice."""

    size: Engine
    accuracy: Accuracy
    calibrated: int  # the other rows


def check_data(rows: Array) -> None:
    """Refuse rows of inputs that cannot calibrate."""
    if len(rows) < FEWEST_ROWS:
        raise QloomError(
            f"{len(rows)} observations cannot calibrate; give {FEWEST_ROWS} or more, and "
            "thousands if you can"
        )
    if not np.isfinite(rows).all():
        raise QloomError(
            f"calibration row {np.isfinite(rows).all(axis=1).argmin()} is infinite; mend it"
        )
    if not np.ptp(rows, axis=0).any():
        raise QloomError("the observations are all the same; give ones that the policy meets")


def fit(network: Network, rows: Array, wishes: Wishes, seed: int) -> Fitted:
    """The narrowest engine that is likely to meet AIM, or else the best of the wide ones."""
    sizes = wishes.engines(network.widths)
    shaping, choosing, held_out = _split(network, rows, np.random.default_rng(seed))
    network = quantise.prepared(network, shaping)
    inputs, tried = Scales.of_inputs(network, shaping), dict[Engine, Accuracy]()
    wide = [size for size in sizes if size.weight_bits >= 16] or sizes[-1:]
    for size in sizes if len(choosing) >= _TRUSTED else wide:
        fixed = quantise.quantise(network, inputs, shaping, size.weight_bits)
        tried[size] = Accuracy(network, fixed, choosing)
        if tried[size].risk <= _SAFE:
            break
    else:  # something other than the weights is likely to be the limit, so more bits must pay
        size = min(wide, key=lambda one: tried[one].risk * 1.2**one.weight_bits)
    accuracy = replace(tried[size], rows=held_out)
    if accuracy.loss > LIMIT and not wishes.lossy:
        what = "of actions differ" if network.actions.counts else "of an action's range is lost"
        fix = (
            "calibrate on more data"
            if sizes[-1].weight_bits == WIDTHS[-1]
            else "allow wider weights"
        )
        stretch = np.ptp(rows, axis=0) / (usual_range(rows) + 1e-100)
        if stretch[column := stretch.argmax()] > 10:
            row = np.abs(rows[:, column] - np.median(rows[:, column])).argmax()
            name = network.observations.names[column]
            fix = f"leave out outliers such as {name} = {rows[row, column]:g} in row {row}"
        raise QloomError(
            f"with weights of {size.weight_bits} bits, {accuracy.loss:.2%} {what} for "
            f"{network.name}; {fix}, or --lossy accepts the change"
        )
    return Fitted(size, accuracy, min(len(rows) - len(held_out), len(shaping) + len(choosing)))


def _split(network: Network, rows: Array, rng: np.random.Generator) -> list[Array]:
    """Half at random to shape the codes, a quarter to choose the width, and a quarter to report.

    A row that the half's range would not hold joins it, so that no given observation saturates.
    Every category of a one-hot has a part in both choices.
    """
    most = min(_MOST_ROWS, _MOST_VALUES // max(network.widths))
    order = rng.permutation(len(rows))[:most]
    shaping, rest = np.split(order, [len(order) // 2])
    inputs = Scales.of_inputs(network, rows[shaping])
    ends = np.setdiff1d([rows.argmin(axis=0), rows.argmax(axis=0)], shaping)
    outside = [end for end in ends if saturated_inputs(inputs.input_codes(rows[end]))]
    others = rest[~np.isin(rest, outside)]
    parts = np.array_split(others if len(others) > 1 else rest, 2)
    shaped, unseen = rows[[*shaping, *outside]], network.observations.unseen(rows[shaping], rng)
    return [np.vstack([shaped, unseen]), np.vstack([rows[parts[0]], unseen]), rows[parts[1]]]

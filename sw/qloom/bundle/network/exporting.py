"""From a network and its data to a bundle's folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from qloom.bundle import checking, writing
from qloom.bundle.manifest import check_name
from qloom.bundle.network import closed_loop, fitting
from qloom.bundle.network.golden import NetworkGolden
from qloom.bundle.network.loaded import NetworkBundle
from qloom.bundle.network.manifest import NetworkManifest
from qloom.bundle.network.ranges import Box, Ranges
from qloom.bundle.network.scales import Scales
from qloom.hw.engine.size import Engine
from qloom.mdp.files import arrays
from qloom.networks import episodes, normalising, reading
from qloom.networks.episodes import Episodes
from qloom.networks.network import Network
from qloom.networks.spaces import Actions, Observations, numbers
from qloom.support import output
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

_EPISODES = 20


@dataclass(frozen=True)
class Options:
    """The keyword arguments of a network's export."""

    calibrate: Any = None  # observations, or their .npy or .npz
    env: Any = None  # a Gymnasium environment, or its ID
    env_kwargs: dict[str, Any] | None = None
    episodes: int | None = None  # to compare returns over
    normalize: Any = None  # a VecNormalize, its statistics or their .npz; False for none
    output: str | None = None  # of an ONNX file
    argmax: bool = False  # the action is the index of the largest output
    rescale: bool | None = None  # whether to stretch actions from ±1 over the environment's bounds
    ignore_masks: bool = False  # accept actions that the environment's mask forbids
    input_range: Mapping[int, tuple[float, float]] | None = None  # to cover, by an input's index
    weight_bits: int | None = None
    multipliers: int | None = None
    block_rams: int | None = None
    engine: str | Path | None = None  # a bundle, whose engine this network is to be loaded into
    lossy: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "episodes", "weight_bits", "multipliers", "block_rams", "seed":
            value, least = getattr(self, name), int(name not in ("seed", "episodes"))
            if value is not None and not (type(value) is int and value >= least):
                raise QloomError(f"{name} is {value!r}; give a whole number from {least}")
        if self.calibrate is None and self.env is None:
            raise QloomError(
                "a network needs calibration data to choose its scales; give --calibrate "
                "OBSERVATIONS.npy or --env ID (in Python, calibrate= or env=)"
            )
        if self.episodes is not None and self.env is None:
            raise QloomError("episodes need an environment; give --env too")
        if (self.rescale is not None or self.ignore_masks) and self.env is None:
            raise QloomError("rescaling and masks need an environment; give --env too")
        given = {} if self.input_range is None else self.input_range
        if not (isinstance(given, Mapping) and all(map(_is_range, given, given.values()))):
            raise QloomError(
                f"input_range is {given!r:.60}; give each input's index from 0, and a finite low "
                "and a higher high, as in --input-range 2=0:1 or {2: (0, 1)}"
            )


def export(policy: Any, out: Path, name: str, force: bool, options: Options) -> dict[str, Any]:
    """Write the bundle, and give its report."""
    check_name(name)
    engine = None if options.engine is None else _engine(Path(options.engine))
    wishes = fitting.Wishes(
        options.weight_bits, options.multipliers, options.block_rams, engine, options.lossy
    )
    with episodes.opened(
        options.env, options.env_kwargs, options.seed, options.ignore_masks
    ) as world:
        network, rows = _read(policy, options, world, wishes)
        space, declared = world and world.observation_space, None
        if isinstance(space, spaces.Box):
            declared = Box(space.low.ravel().astype(float), space.high.ravel().astype(float))
        ranges = Ranges(network, rows, declared, options.input_range or {})
        fitted = fitting.fit(ranges, wishes, options.seed)
        golden = _golden(name, fitted)
        report = golden.speed() | fitted.accuracy.report(fitted.pushed)
        report |= {"block_rams": fitted.size.block_rams, "calibrated": fitted.calibrated}
        report["constant_inputs"] = ranges.constant.tolist()
        with output.folder(out, force) as folder:
            writing.write_design(folder, golden, golden.stimulus(fitted.accuracy.rows))
            golden.save(folder)
            count, loop = _EPISODES if options.episodes is None else options.episodes, None
            if world and count:
                rtl = NetworkBundle(folder, golden, "rtl")
                loop = closed_loop.compare(
                    world, network, rtl, fitted.accuracy, count, wishes.lossy
                )
                if not network.actions.counts:
                    report["largest_error"] = max(report["largest_error"], loop["largest_error"])
            return writing.finish(folder, golden, report | {"closed_loop": loop})


def _is_range(index: Any, given: Any) -> bool:
    ends = numbers(given, "the ends of an input's range")
    ordered = ends.shape == (2,) and np.isfinite(ends).all() and ends[0] < ends[1]
    return isinstance(index, int | np.integer) and bool(index >= 0 and ordered)


def _engine(bundle: Path) -> Engine:
    manifest = checking.whole(bundle)
    if not isinstance(manifest, NetworkManifest):
        raise QloomError(f"{bundle} holds a table, and has no engine; give a network's bundle")
    return manifest.engine


def _read(
    policy: Any, options: Options, world: Episodes | None, wishes: fitting.Wishes
) -> tuple[Network, Array]:
    """The network, and rows of inputs to calibrate it on."""
    data = _observations(options.calibrate)
    like = world.observations if world else Observations.of_batch(data)
    played = world.action_space if world else None
    network, reference, training = reading.read(
        policy, like, options.normalize, options.output, played
    )
    if options.argmax and not network.actions.counts:
        network = network.choosing(Actions.choosing([network.actions.count]))
    original, network = network, world.matched(network, options.rescale) if world else network
    wishes.engines(network.widths)  # refuses before any episode is run
    rows = np.empty((0, network.observations.count))
    if data is not None:
        rows = network.observations.rows(data)[0]
        fitting.check_data(rows)
        normalising.check_raw(network, rows)
    if world:  # a file may hold only calm observations, such as those of resets
        visited, returns = world.visited(network)
        training.check_returns(network, world.name, returns)
        fitting.check_data(rows := np.vstack([rows, visited]))
        normalising.check_raw(network, visited)
    training.check_observations(network, rows, played=world is not None)
    if reference:
        reading.check(network if network.actions.counts else original, reference, rows)
    return network, rows


def _observations(given: Any) -> Any:
    """A file's only array, or its arrays by name."""
    if not isinstance(given, str | os.PathLike):
        return given
    if Path(given).suffix.lower() not in arrays.SUFFIXES:
        raise QloomError(f"cannot calibrate from {given}; give a .npy, .npz or .mat file")
    stored = arrays.Variables(Path(given))
    found = {name: stored.get(name) for name in stored.names}
    return found if len(found) != 1 else found.popitem()[1]


def _golden(name: str, fitted: fitting.Fitted) -> NetworkGolden:
    network, fixed = fitted.accuracy.network, fitted.accuracy.fixed
    scale, offset = fixed.scales[-1]
    manifest = NetworkManifest(
        name,
        network.name,
        fitted.size,
        tuple(layer.activation for layer in fixed.layers),
        network.observations,
        network.actions,
        fixed.scales[0],
        Scales(scale * network.gain, offset * network.gain + network.offset),
    )
    return NetworkGolden(manifest, fixed.layers)

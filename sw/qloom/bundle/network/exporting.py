"""From a network and its data to a bundle's folder."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qloom import output
from qloom.bundle import checking, writing
from qloom.bundle.manifest import check_name
from qloom.bundle.network import fitting
from qloom.bundle.network.golden import NetworkGolden
from qloom.bundle.network.loaded import NetworkBundle
from qloom.bundle.network.manifest import NetworkManifest
from qloom.bundle.network.scales import Scales
from qloom.errors import QloomError
from qloom.hw.engine.size import Engine
from qloom.mdp.files import arrays
from qloom.networks import episodes, normalising, reading
from qloom.networks.episodes import Episodes
from qloom.networks.network import Network
from qloom.networks.spaces import Actions, Observations
from qloom_model.state import Array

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


def export(policy: Any, out: Path, name: str, force: bool, options: Options) -> dict[str, Any]:
    """Write the bundle, and give its report."""
    check_name(name)
    engine = None if options.engine is None else _engine(Path(options.engine))
    wishes = fitting.Wishes(
        options.weight_bits, options.multipliers, options.block_rams, engine, options.lossy
    )
    with episodes.opened(options.env, options.env_kwargs, options.seed) as world:
        network, rows = _read(policy, options, world, wishes)
        bounded = world.bounded(network, rows) if world else network
        fitted = fitting.fit(bounded, rows, wishes, options.seed)
        golden = _golden(name, fitted)
        report = golden.speed() | fitted.accuracy.report()
        report |= {"block_rams": fitted.size.block_rams, "calibrated": fitted.calibrated}
        with output.folder(out, force) as folder:
            writing.write_design(folder, golden, golden.stimulus(fitted.accuracy.rows))
            golden.save(folder)
            count, loop = _EPISODES if options.episodes is None else options.episodes, None
            if world and count:
                loop = _closed_loop(world, network, NetworkBundle(folder, golden, "rtl"), count)
            return writing.finish(folder, golden, report | {"closed_loop": loop})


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
    network, reference = reading.read(policy, like, options.normalize, options.output, played)
    if options.argmax and not network.actions.counts:
        network = network.choosing(Actions.choosing([network.actions.count]))
    network = world.matched(network) if world else network
    wishes.engines(network.widths)  # refuses before any episode is run
    rows = world.visited(network) if world and data is None else network.observations.rows(data)[0]
    fitting.check_data(rows)
    normalising.check_raw(network, rows)
    if reference:
        reading.check(network, reference, rows)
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


def _closed_loop(
    world: Episodes, network: Network, rtl: NetworkBundle, count: int
) -> dict[str, Any]:
    """The same episodes in floating point and on the RTL, and both actions where the RTL went."""
    met: list[tuple[Array, Array]] = []

    def on_rtl(inputs: Array) -> Array:
        met.append((inputs, rtl.chosen(inputs)))
        return met[-1][1]

    exact, fixed = (world.returns(network, choose, count) for choose in (network.chosen, on_rtl))
    inputs, chosen = map(np.concatenate, zip(*met, strict=True))
    lost = (exact - fixed).mean()
    with np.errstate(divide="ignore"):
        kept = 1 - lost / abs(exact.mean()) if lost else 1.0
    return {
        "env": world.name,
        "episodes": count,
        "steps": len(inputs),
        "float_return": exact.mean(),
        "rtl_return": fixed.mean(),
        "return_kept": kept,
        "standard_error": (exact - fixed).std(ddof=1) / count**0.5 if count > 1 else None,
        "agreement": (chosen == network.chosen(inputs)).all(axis=1).mean()
        if network.actions.counts
        else None,
        "saturated_inputs": rtl.saturated_inputs,
        "saturations": rtl.saturations,
    }

"""The Python interface to bundles, which the command line calls."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from qloom.api.sources import Source
from qloom.api.training import Solved
from qloom.bundle import checking
from qloom.bundle.network import exporting as network
from qloom.bundle.network.golden import NetworkGolden
from qloom.bundle.network.loaded import NetworkBundle
from qloom.bundle.network.manifest import NetworkManifest
from qloom.bundle.table import from_columns, inputs, quantise, writing
from qloom.bundle.table.golden import TableGolden
from qloom.bundle.table.loaded import TableBundle
from qloom.bundle.table.manifest import TableManifest
from qloom.bundle.table.policy import Policy
from qloom.mdp.files import outcomes, roles
from qloom.mdp.mdp import DEFAULT_GAMMA
from qloom.networks import reading as networks
from qloom.support import output
from qloom.support.errors import QloomError
from qloom.tabular.report import Report
from qloom.tabular.settings import LEARNING, Settings


def export(
    policy: Any, out: str | Path, *, name: str = "qloom", force: bool = False, **options: Any
) -> dict[str, Any]:
    """Write a bundle into the folder `out`, and give its report.

    A network is a torch module, a Stable-Baselines3 model, or an .onnx or model.zip file. It needs
    `calibrate` or `env`, and takes the other fields of `qloom.bundle.network.exporting.Options`.

    A table is a run or its folder, a Q-table or its file, or an MDP, which is solved. It takes
    `learn`, `q_bits`, `fraction_bits`, `lossy`, `run`, `gamma` and the fields of
    `Source`, and with `learn` also `reward_range` and the other keys of LEARNING.
    """
    named = Source(policy).path
    output.check_apart(Path(out), named)
    output.check(Path(out), force)
    if not networks.is_network(policy):
        if options.keys() & {"calibrate", "env"}:
            if named and not named.exists():
                raise QloomError(f"{named} does not exist; give its name with .zip or .onnx")
            raise QloomError(
                f"{named or f'a {type(policy).__name__}'} is no network, and a table needs no "
                "calibration; give a torch module, a Stable-Baselines3 model, or an .onnx or .zip"
            )
        return _export_table(policy, Path(out), name, force, **options)
    for option in options.keys() - {field.name for field in fields(network.Options)}:
        raise QloomError(f"a network's export has no option {option!r}; leave it out")
    return network.export(policy, Path(out), name, force, network.Options(**options))


def load(bundle: str | Path, backend: str = "model") -> TableBundle | NetworkBundle:
    """A bundle's policy, whose `act` takes a batch. `backend` is `model` or `rtl`."""
    if backend not in ("model", "rtl"):
        raise QloomError(f"backend is {backend!r}; give model or rtl")
    manifest = checking.whole(folder := Path(bundle))
    if isinstance(manifest, NetworkManifest):
        return NetworkBundle(folder, NetworkGolden.read(folder, manifest), backend)
    assert isinstance(manifest, TableManifest)
    return TableBundle(folder, manifest, backend)


def verify(bundle: str | Path, simulators: Sequence[str] = checking.SIMULATORS) -> dict[str, Any]:
    """Check a bundle. The result says whether it `passed`, and lists its `faults`."""
    if not simulators or set(simulators) - set(checking.SIMULATORS):
        raise QloomError(f"simulators is {simulators!r}; list icarus, verilator or both")
    return checking.verify(Path(bundle), list(dict.fromkeys(simulators)))


def synth(bundle: str | Path, seeds: int = 3, block_registers: bool = False) -> dict[str, Any]:
    """Route a bundle on the reference ECP5, and give its Fmax and area."""
    return checking.route(Path(bundle), seeds, block_registers)


def _export_table(
    policy: Any,
    out: Path,
    name: str,
    force: bool,
    learn: bool = False,
    q_bits: int | None = None,
    fraction_bits: int | None = None,
    lossy: bool = False,
    run: int | None = None,
    reward_range: Any = None,
    **options: Any,
) -> dict[str, Any]:
    where, given = Source.split(policy, options)
    for option in given.keys() - (LEARNING if learn else ["gamma"]):
        if option in LEARNING:
            raise QloomError(f"{option} is for a core that goes on learning; give --learn too")
        raise QloomError(f"a table's export has no option {option!r}; leave it out")
    given = {option: value for option, value in given.items() if value is not None}
    checked = Settings.of(given)
    if reward_range is not None and not learn:
        raise QloomError("reward_range is for a core that goes on learning; give --learn too")
    rewards = None if reward_range is None else _reward_range(reward_range)

    table = _policy(where, run, checked.gamma)
    if not learn and checked.gamma not in (None, table.trained.get("gamma")):
        raise QloomError(f"{table.name} is a finished table; leave out gamma, or give --learn too")
    learning = None
    if learn:
        known = {key: table.trained[key] for key in LEARNING.keys() & table.trained.keys()}
        learning = (
            LEARNING
            | {"gamma": DEFAULT_GAMMA}
            | known
            | {key: getattr(checked, key) for key in given}
        )
        for key in "alpha", "epsilon":
            if isinstance(learning[key], tuple):
                raise QloomError(f"a bundle learns with a constant {key}; give one number")
    gamma = learning["gamma"] if learning else None
    fixed = quantise.choose(table, learn, q_bits, fraction_bits, lossy, rewards, gamma)
    manifest = TableManifest(
        name, table.name, table.states, table.actions, fixed.q_format, learning
    )
    with output.folder(out, force) as folder:
        return writing.write(folder, TableGolden(manifest, fixed))


def _reward_range(given: Any) -> tuple[float, float]:
    """From a pair, or from text as the command line takes it."""
    with suppress(TypeError, ValueError):
        low, high = map(float, given.split(":") if isinstance(given, str) else given)
        if -np.inf < low <= high < np.inf:
            return low, high
    raise QloomError(
        f"reward_range is {given!r:.60}; give the lowest and the highest reward, as in "
        "--reward-range=-8:0"
    )


def _policy(where: Source, run: int | None, gamma: float | None) -> Policy:
    given = where.source
    if run is not None and not (isinstance(given, Report) or (where.path and where.path.is_dir())):
        raise QloomError("only a sweep has runs; leave out the run")
    if (tabular := where.tabular) is None:
        if (table := _finished(where, run)) is None:
            return inputs.of_mdp(where.table(), gamma)
        where.allow(table.name)
    elif (found := roles.read(tabular, where)).at("next_state"):
        options = where.env_kwargs, where.start, where.bins, where.stepped
        return inputs.of_mdp(Source(outcomes.problem(found), *options).table(), gamma)
    else:
        table = from_columns.policy(found)
    if where.env_kwargs or where.stepped or where.start is not None or where.bins is not None:
        raise QloomError(f"{table.name} is a finished table; leave out the options of a problem")
    return table


def _finished(where: Source, run: int | None) -> Policy | None:
    """The table, unless the source is a problem to solve."""
    given = where.source
    if where.path and not inputs.holds_mdp(where.path):
        return inputs.of_path(where.path, run)
    if isinstance(given, Report):
        return inputs.of_report(f"a run on {given.source}", given.data, given.q, run)
    if isinstance(given, Solved):
        return inputs.of_solution("a solution", given.q, given.states, given.actions, vars(given))
    if isinstance(given, Mapping):
        return Policy.of_mapping("the dict", given)
    if isinstance(given, list | tuple) or hasattr(given, "__array__"):
        return Policy.of_array("the table", given)
    return None

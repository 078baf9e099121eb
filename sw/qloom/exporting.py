"""The Python interface to bundles, which the command line calls."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qloom import output
from qloom.api import Solved
from qloom.bundle import checking, inputs, quantise, writing
from qloom.bundle.golden import Golden
from qloom.bundle.loaded import Bundle
from qloom.bundle.manifest import Manifest
from qloom.bundle.policy import Policy
from qloom.errors import QloomError
from qloom.mdp.files.options import Reading
from qloom.mdp.mdp import DEFAULT_GAMMA
from qloom.sources import Source
from qloom.tabular.report import Report
from qloom.tabular.settings import LEARNING, Settings


def export(
    policy: Any,
    out: str | Path,
    *,
    name: str = "qloom",
    learn: bool = False,
    q_bits: int | None = None,
    fraction_bits: int | None = None,
    lossy: bool = False,
    run: int | None = None,
    labels: str | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Write a bundle into the folder `out`, and give its report.

    `policy` is a run or its folder, a Q-table or its file, or an MDP, which is solved. `options`
    are the fields of `Source` and `gamma`, and with `learn` the other keys of LEARNING.
    """
    where, given = Source.split(policy, options)
    for option in given.keys() - (LEARNING if learn else ["gamma"]):
        fix = "give learn too" if option in LEARNING else "leave it out"
        raise QloomError(f"this export has no option {option!r}; {fix}")
    given = {option: value for option, value in given.items() if value is not None}
    checked = Settings.of(given)
    if where.path and Path(out).resolve() in (where.path.resolve(), *where.path.resolve().parents):
        raise QloomError(f"{out} holds what is being exported; choose another folder")
    output.check(Path(out), force)

    table = _policy(where, Reading(where.decimal, where.axes, labels), run, checked.gamma)
    if not learn and checked.gamma not in (None, table.trained.get("gamma")):
        raise QloomError(f"{table.name} is a finished table; leave out gamma, or give learn too")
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
    fixed = quantise.choose(table, learn, q_bits, fraction_bits, lossy)
    manifest = Manifest(name, table.name, table.states, table.actions, fixed.q_format, learning)
    with output.folder(Path(out), force) as folder:
        return writing.write(folder, Golden(manifest, fixed))


def load(bundle: str | Path, backend: str = "model") -> Bundle:
    """A bundle's greedy policy, whose `act` takes a batch. `backend` is `model` or `rtl`."""
    return Bundle(Path(bundle), backend)


def verify(bundle: str | Path, simulators: Sequence[str] = checking.SIMULATORS) -> dict[str, Any]:
    """Check a bundle. The result says whether it `passed`, and lists its `faults`."""
    if not simulators or set(simulators) - set(checking.SIMULATORS):
        raise QloomError(f"simulators is {simulators!r}; list icarus, verilator or both")
    return checking.verify(Path(bundle), list(dict.fromkeys(simulators)))


def _policy(where: Source, reading: Reading, run: int | None, gamma: float | None) -> Policy:
    given = where.source
    if run is not None and not (isinstance(given, Report) or (where.path and where.path.is_dir())):
        raise QloomError("only a sweep has runs; leave out the run")
    if where.path and not inputs.holds_mdp(where.path):
        return inputs.of_path(where.path, reading, run)
    if isinstance(given, Report):
        return inputs.of_report(f"a run on {given.source}", given.data, given.q, run)
    if isinstance(given, Solved):
        return inputs.of_solution("a solution", given.q, given.states, given.actions, given.gamma)
    if isinstance(given, Mapping):
        return Policy.of_mapping("the dict", given)
    if hasattr(given, "index") and hasattr(given, "columns"):  # a data frame
        rows = (dict(zip(given.columns, row, strict=True)) for row in np.asarray(given))
        table = dict(zip(given.index, rows, strict=True))
        if len(table) < len(given.index) or len(set(given.columns)) < len(given.columns):
            raise QloomError("the frame has a label twice; rename one")
        return Policy.of_mapping("the frame", table)
    if isinstance(given, list | tuple) or hasattr(given, "__array__"):
        return Policy.of_array("the table", given)
    return inputs.of_mdp(where.table(), gamma)

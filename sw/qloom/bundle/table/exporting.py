"""Write a table's bundle."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle import writing
from qloom.bundle.options import TableExport
from qloom.bundle.reports import ExportReport
from qloom.bundle.table import quantise
from qloom.bundle.table.golden import TableGolden
from qloom.bundle.table.manifest import TableManifest
from qloom.bundle.table.policy import Policy
from qloom.mdp.mdp import DEFAULT_GAMMA
from qloom.support import output
from qloom.support.errors import QloomError
from qloom.tabular.settings import Settings

_ROWS_SHOWN = 500


def export(table: Policy, out: Path, force: bool, options: TableExport) -> ExportReport:
    """Write the bundle, and give its report."""
    trained, learning, gamma = table.trained, None, None
    if options.learn:
        gamma = trained.get("gamma", DEFAULT_GAMMA) if options.gamma is None else options.gamma
        learning = {
            "rule": options.rule or trained.get("rule", Settings.rule),
            "alpha": options.alpha,
        }
        learning |= {"gamma": gamma, "epsilon": options.epsilon, "seed": options.seed}
    elif options.gamma not in (None, trained.get("gamma")):
        raise QloomError(f"{table.name} is a finished table; leave out gamma, or give --learn too")
    elif options.bus not in (None, "none"):
        raise QloomError("a frozen table has no registers; leave out --bus, or give --learn too")
    fixed = quantise.choose(table, options, gamma)
    manifest = TableManifest(
        options.name,
        table.name,
        table.states,
        table.actions,
        fixed.q_format,
        learning,
        part=options.part,
    )
    with output.folder(out, force) as folder:
        return _write(folder, TableGolden(manifest, fixed))


def _write(folder: Path, golden: TableGolden) -> ExportReport:
    writing.write_design(folder, golden, golden.stimulus())
    np.save(folder / golden.manifest.DATA, golden.table.policy.q)
    rows = _rows(golden)
    with (folder / "policy.csv").open("w", encoding="utf-8-sig", newline="") as file:
        heads = "state_index", "state", "action_index", "action", "value"
        csv.writer(file).writerows([heads, *(map(_inert, row) for row in rows)])
    return writing.finish(folder, golden, golden.table.report(), rows=rows[:_ROWS_SHOWN])


def _rows(golden: TableGolden) -> list[tuple[Any, ...]]:
    """Each state's index and label, and its action's index, label and value."""
    manifest, table = golden.manifest, golden.table
    best, values = table.codes.argmax(axis=1), manifest.q_format.values(table.codes.max(axis=1))
    chosen = zip(
        best.tolist(), manifest.actions.labels(best).tolist(), values.tolist(), strict=True
    )
    acting = np.asarray(table.policy.allowed.any(axis=1))
    return [
        (state, label, *(action if acting[state] else ("", "", "")))
        for state, (label, action) in enumerate(zip(manifest.states.names, chosen, strict=True))
    ]


def _inert(cell: Any) -> Any:
    """A spreadsheet takes text that begins in these ways for a formula."""
    return "'" + cell if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell

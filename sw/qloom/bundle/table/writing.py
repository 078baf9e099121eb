"""Write a table's bundle."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle import writing
from qloom.bundle.table.golden import TableGolden

_ROWS_SHOWN = 500


def write(folder: Path, golden: TableGolden) -> dict[str, Any]:
    """Fill an empty folder, and give the report."""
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

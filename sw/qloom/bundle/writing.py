"""Write a bundle's files."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from qloom.bundle import verilog
from qloom.bundle.golden import INPUTS, OUTPUTS, Golden, hex_lines
from qloom.hw import design
from qloom.hw.parameters import index_bits
from qloom.mdp.encoding import Grid
from qloom.tabular import page
from qloom.tabular.report import plain

_MOST_NAMES = 1 << 16  # in the C header


def write(folder: Path, golden: Golden) -> dict[str, Any]:
    """Fill an empty folder, and give the report."""
    facts = _facts(golden)
    manifest, name, inputs = golden.manifest, golden.manifest.name, golden.stimulus()
    vectors = {INPUTS: inputs, OUTPUTS: golden.responses(inputs)}
    report: dict[str, Any] = plain(manifest.stored() | golden.table.report())
    facts |= {"report": report, "beats": len(inputs)}
    top = render("top.v", facts)
    modules = verilog.needed(top) | {"qloom_top": top}
    facts["sources"] = [verilog.prefixed(f"rtl/{module}.v", name) for module in modules]
    facts["images"] = list(images := golden.images())

    # Nothing that a user wrote is in these, so renaming cannot touch it.
    code = {f"rtl/{module}.v": text for module, text in modules.items()}
    code["bench/qloom_bench.v"] = render("bench.v", facts)
    code["qloom_instance.vh"] = render("instance.vh", facts)
    if manifest.learning is not None:
        for header in "qloom_regs.h", "qloom_regs.vh":
            code[header] = (design.RTL / "bus" / header).read_text(encoding="utf-8")
    files = {
        verilog.prefixed(path, name): verilog.prefixed(text, name) for path, text in code.items()
    }
    files |= images | {path: hex_lines(words, 64) for path, words in vectors.items()}
    files |= {f"{name}.{kind}": render(f"bundle.{kind}", facts) for kind in ("h", "f", "core")}
    files |= {path: render(path, facts) for path in ("vivado.tcl", "quartus.tcl", "README.md")}
    for constraints in design.CONSTRAINTS.glob("*/qloom_core.?dc"):
        text = constraints.read_text(encoding="utf-8")
        files[name + constraints.suffix] = text.replace(design.CORE, manifest.top)
    files["report.json"] = json.dumps(report) + "\n"
    files["report.html"] = page.fill(
        "bundle/templates/report.html.j2", **facts, rows=_rows(golden)[:500]
    )

    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    np.save(folder / "q.npy", golden.table.policy.q)
    with (folder / "policy.csv").open("w", encoding="utf-8-sig", newline="") as file:
        heads = "state_index", "state", "action_index", "action", "value"
        csv.writer(file).writerows([heads, *(map(_inert, row) for row in _rows(golden))])
    manifest.write(folder)
    return report


def render(template: str, facts: Mapping[str, Any]) -> str:
    """One of the templates for code."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qloom.bundle"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["c_string"] = _c_string
    return templates.get_template(f"{template}.j2").render(facts)


def _facts(golden: Golden) -> dict[str, Any]:
    manifest, learning = golden.manifest, golden.manifest.learning is not None
    encodings = {"state": manifest.states, "action": manifest.actions}
    return {
        "name": manifest.name,
        "learning": learning,
        "states": manifest.states.count,
        "actions": manifest.actions.count,
        "q_format": manifest.q_format,
        "latency": 4 + index_bits(manifest.actions.count),
        "ports": verilog.ports(verilog.inner(learning)),
        "script": golden.boot_script() if learning else None,
        "axes": manifest.states.axes if isinstance(manifest.states, Grid) else None,
        "encodings": {what: encoding.stored() for what, encoding in encodings.items()},
        "most_names": _MOST_NAMES,
    }


def _rows(golden: Golden) -> list[tuple[Any, ...]]:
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


def _c_string(label: Any) -> str:
    """Octal escapes end by themselves, and `?` could begin a trigraph."""
    safe = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in str(label).encode(errors="replace")
    )
    return f'"{"".join(safe)}"'

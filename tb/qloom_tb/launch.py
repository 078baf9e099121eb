"""Build and run one case, and judge it by its results file rather than by any exit status."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from qloom.hw import cache, design, tools
from qloom_tb.plan import Case

SIMULATORS = {"verilator": tools.VERILATOR, "icarus": tools.ICARUS}


@dataclass(frozen=True)
class Outcome:
    """How one simulation went."""

    failures: dict[str, str]  # the cause, by test
    compared: Counter[str]  # what the scoreboards compared, by kind
    log: Path
    waves: Path | None


def run(case: Case, simulator: str, seed: int, out: Path, waves: bool = False) -> Outcome:
    """Simulate a case in a fresh folder under `out`."""
    tool = tools.require(SIMULATORS[simulator])
    env = {
        name: value
        for name, value in tool.environment().items()
        if name not in ("PYTEST_CURRENT_TEST", "WAVES", "GUI")
    }
    env["QLOOM_SEED"] = str(seed)
    env["COCOTB_REWRITE_ASSERTION_FILES"] = "qloom_tb/tests/*.py"  # not NumPy's and Numba's too
    env["PYTHONWARNINGS"] = "ignore::DeprecationWarning"  # of the bus libraries, about cocotb 2
    env["MAKEFLAGS"] += " OPT_FAST=-O1 OPT_GLOBAL=-O0"  # Python, not the design, limits the speed

    def command(step: str, **arguments: Any) -> list[str]:
        arguments |= {"hdl_toplevel": case.top, "waves": waves}
        return [
            sys.executable,
            "-m",
            "qloom_tb.runner",
            json.dumps([simulator, step, arguments], default=str),
        ]

    def build(folder: Path) -> None:
        flags = ["-Wno-fatal"] if simulator == "verilator" else []
        sources = design.copy_sources(folder)
        step = command(
            "build",
            sources=sources,
            parameters=case.parameters,
            build_args=flags,
            build_dir=folder,
            timescale=("1ns", "1ps"),
        )
        tools.run(simulator, step, folder, env)

    # A Verilated bench links to the cocotb of this very environment.
    built = design.build_folder(
        case.top, case.parameters, tool, waves, sys.prefix, metadata.version("cocotb")
    )
    cache.ensure(built, build)

    folder = (out / f"{case.name}-{simulator}").absolute()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    log, results = folder / "sim.log", folder / "results.xml"
    dump = folder / ("dump.vcd" if simulator == "verilator" else "dump.fst")
    step = command(
        "test",
        test_module=case.modules,
        test_filter=rf"\.({'|'.join(case.tests)})$",
        hdl_toplevel_lang="verilog",
        seed=seed,
        plusargs=[f"+dumpfile_path={dump}"],
        build_dir=built,
        test_dir=folder,
        results_xml=results,
    )
    with log.open("wb") as sink:
        subprocess.run(
            step, env=env, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, check=False
        )
    return Outcome(_failures(results, case), _compared(log), log, dump if waves else None)


def _failures(results: Path, case: Case) -> dict[str, str]:
    """A test passes only if the results file says so."""
    failures = dict.fromkeys(case.tests, "the simulation ended before this test did")
    for test in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        faults = [child for child in test if child.tag in ("failure", "error", "skipped")]
        if faults:
            failures[test.attrib["name"]] = _cause(faults[0])
        else:
            del failures[test.attrib["name"]]
    return failures


def _cause(fault: ElementTree.Element) -> str:
    """The first exception. Cancelling the driver's thread adds a second, which means nothing."""
    first_of_group = re.search(r"^    \| [\w.]+: (.+)", fault.text or "", re.MULTILINE)
    message = first_of_group[1] if first_of_group else fault.get("message")
    return (message or fault.get("type") or fault.tag).splitlines()[0]


def _compared(log: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in re.findall(r"Compared (.*)", log.read_text(encoding="utf-8", errors="replace")):
        counts.update({what: int(count) for count, what in re.findall(r"(\d+) ([^,]+)", line)})
    return counts

"""Build and run one case, and judge it by its results file rather than by any exit status."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from qloom.errors import QloomError
from qloom.hw import cache, design, tools
from qloom_tb import PERIOD_NS
from qloom_tb.plan import Case

SIMULATORS = {"verilator": tools.VERILATOR, "icarus": tools.ICARUS}
_FAULTS = "failure", "error", "skipped"


@dataclass(frozen=True)
class Outcome:
    """How one simulation went."""

    failures: dict[str, str]  # the cause, by test
    seconds: dict[str, float]  # of each test that ran
    clocks: int  # of them all
    compared: Counter[str]  # what the scoreboards compared, by kind
    log: Path
    waves: Path | None


@dataclass(frozen=True)
class Bench:
    """A case on a simulator, which is built once and kept."""

    case: Case
    simulator: str
    waves: bool = False
    flags: Sequence[str] = ()  # for the build

    def built(self) -> Path:
        """The build's folder."""
        case, tool = self.case, tools.require(SIMULATORS[self.simulator])
        homes = {design.RTL / "bus", *(path.parent for path in case.sources)}
        headers = sorted(path for home in homes for path in home.glob("*.*vh"))

        def build(folder: Path) -> None:
            names = dict.fromkeys(design.copy_sources(folder, *case.sources, *headers))
            step = self._command(
                "build",
                sources=[name for name in names if not name.endswith("vh")],
                includes=[folder],
                parameters=case.parameters,
                build_args=["-Wno-fatal"] * (self.simulator == "verilator") + [*self.flags],
                build_dir=folder,
                timescale=("1ns", "1ps"),
            )
            try:
                tools.run(self.simulator, step, folder, self._environment())
            except QloomError as error:  # which must name the user's files, and not their copies
                text = str(error)
                for path in case.sources:
                    text = text.replace(str(folder / path.name), str(path))
                raise QloomError(text) from None

        # A Verilated bench links to the cocotb of this very environment.
        keys = self.waves, self.flags, sys.prefix, metadata.version("cocotb")
        files = [*design.sources(), *case.sources, *headers]
        return cache.ensure(
            design.build_folder(case.top, case.parameters, tool, *keys, files=files), build
        )

    def run(self, seed: int, out: Path, *plusargs: str, hasty: bool = False) -> Outcome:
        """Simulate in a fresh folder under `out`. A `hasty` run ends at its first failure."""
        case, built = self.case, self.built()
        folder = (out / re.sub(r"[^\w-]", "_", f"{case.name:.200}-{self.simulator}")).absolute()
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        log, results = folder / "sim.log", folder / "results.xml"
        dump = folder / ("dump.vcd" if self.simulator == "verilator" else "dump.fst")
        step = self._command(
            "test",
            test_module=case.modules,
            test_filter=rf"\.({'|'.join(case.tests)})$",
            hdl_toplevel_lang="verilog",
            seed=seed,
            plusargs=[f"+dumpfile_path={dump}", *plusargs],
            build_dir=built,
            test_dir=folder,
            results_xml=results,
        )
        env = self._environment() | {"QLOOM_SEED": str(seed), "COCOTB_MAX_FAILURES": str(+hasty)}
        with log.open("wb") as sink:
            subprocess.run(step, env=env, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        return _outcome(case, results, log, dump if self.waves else None)

    def _environment(self) -> dict[str, str]:
        env = tools.require(SIMULATORS[self.simulator]).environment()
        for name in "PYTEST_CURRENT_TEST", "WAVES", "GUI", "MODULE":
            env.pop(name, None)
        env["COCOTB_REWRITE_ASSERTION_FILES"] = "qloom_tb/tests/*.py"  # not NumPy's and Numba's too
        env["PYTHONWARNINGS"] = "ignore::DeprecationWarning"  # of the bus libraries, about cocotb 2
        # Every sample goes through Verilator's own library, so that is worth optimising. One file
        # for the design compiles faster than many with their precompiled headers.
        env["MAKEFLAGS"] += " OPT_FAST=-O1 OPT_GLOBAL=-O1 VM_PARALLEL_BUILDS=0"
        homes = [str(path.parent) for path in self.case.scripts]
        given = (
            str(Path(one).absolute()) for one in env.get("PYTHONPATH", "").split(os.pathsep) if one
        )
        return env | {"PYTHONPATH": os.pathsep.join([*homes, *given])}

    def _command(self, step: str, **arguments: Any) -> list[str]:
        arguments |= {"hdl_toplevel": self.case.top, "waves": self.waves}
        words = json.dumps([self.simulator, step, arguments], default=str)
        return [sys.executable, "-m", "qloom_tb.runner", words]


def _outcome(case: Case, results: Path, log: Path, waves: Path | None) -> Outcome:
    """A test passes only if the results file says so."""
    text, compared = log.read_text(encoding="utf-8", errors="replace"), Counter[str]()
    for line in re.findall(r"Compared (.*)", text):
        compared.update({what: int(count) for count, what in re.findall(r"(\d+) ([^,]+)", line)})
    error = re.search(r"^\w*Error: .*", text, re.MULTILINE)
    early = "the simulation ended before this test did" + (f" ({error[0]})" if error else "")
    failures, seconds = dict.fromkeys(case.tests, early), {}
    for test in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        name, faults = test.attrib["name"], [one for one in test if one.tag in _FAULTS]
        seconds[name] = float(test.get("time", 0))
        if faults:
            failures[name] = _cause(faults[0], case.scripts)
        else:
            failures.pop(name, None)
    total = re.search(r"TESTS=.*SKIP=\d+ +([\d.]+)", text)
    clocks = round(float(total[1]) / PERIOD_NS) if total else 0
    return Outcome(failures, seconds, clocks, compared, log, waves)


def _cause(fault: ElementTree.Element, scripts: Sequence[Path]) -> str:
    """The first exception, and its last line in a user's file.

    Cancelling the driver's thread adds a second exception, which means nothing.
    """
    trace = fault.text or ""
    kind, message = fault.get("type", fault.tag), fault.get("message", "")
    if first_of_group := re.search(r"^    \| ([\w.]+)(?:: (.*))?$", trace, re.MULTILINE):
        (kind, message), trace = first_of_group.groups(""), trace[: first_of_group.start()]
    message = message.partition("\n")[0]
    if not (message and kind.endswith(("Mismatch", "AssertionError"))):
        message = f"{kind}: {message}".removesuffix(": ")
    frames = re.findall(r'File "(.*)", line (\d+)', trace)
    own = [f", at {path}:{line}" for path, line in frames if Path(path) in scripts]
    return message + "".join(own[-1:])

"""`make regress`: every test over seeds, parameters and both simulators, with merged coverage."""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import jinja2
import numpy as np

import qloom
from qloom.cli import options
from qloom.errors import QloomError
from qloom.hw.engine.size import AWKWARD_ENGINES, MAX_WIDTH, Engine
from qloom.hw.parameters import AWKWARD_SIZES, Parameters
from qloom.parallel import Pool
from qloom_tb import cover, plan
from qloom_tb.launch import Bench, Outcome
from qloom_tb.request import replay
from qloom_tb.signoff import code_coverage, testplan

FLOORS = {"functional": 1.0, "line": 1.0, "toggle": 0.9}
# Under Verilator, with code coverage. The second has the banks that only large tables need.
_MEASURED: list[Parameters | Engine] = [
    Parameters(),
    Parameters(64, 16, 32, 32, 2048, shared=True),
    Parameters(5, 3, 2, 11, 37, lanes=3),
    Engine(),
    AWKWARD_ENGINES[2],
    Engine(1, 1, 18, MAX_WIDTH, 2 * MAX_WIDTH, MAX_WIDTH + 1),
]


class Run(NamedTuple):
    """One simulation."""

    bench: Bench
    seed: int

    @property
    def name(self) -> str:
        return f"{self.bench.case.name} on {self.bench.simulator}, seed {self.seed}"


def full(seeds: range) -> Iterator[Run]:
    """For each seed: Verilator on the measured sizes, and Icarus on blocks and on random sizes."""
    for seed in seeds:
        yield from (
            Run(Bench(plan.on(size), "verilator", False, code_coverage.FLAGS), seed)
            for size in _MEASURED
        )
        rng = np.random.default_rng(seed)
        sizes: list[Parameters | Engine] = [_core(rng, False), _core(rng, True), _engine(rng)]
        if seed == seeds[0]:
            sizes += AWKWARD_SIZES[0], AWKWARD_SIZES[4], *AWKWARD_ENGINES[:2]
        cases = [*map(plan.on, sizes), *plan.cases("blocks")]
        yield from (Run(Bench(case, "icarus"), seed) for case in cases)


def _core(rng: np.random.Generator, shared: bool) -> Parameters:
    states, actions, slots, bits, spare = rng.integers(
        [1, 1, 1, 8, 0], [7, 10, 20 if shared else 6, 33, 99]
    ).tolist()
    return Parameters(states, actions, slots, bits, states * actions + 1 + spare, 1, shared)


def _engine(rng: np.random.Generator) -> Engine:
    rows, groups, *rest = rng.integers([1, 1, 8, 1, 2, 2], [5, 4, 19, 40, 200, 60]).tolist()
    return Engine(rows, rows * groups, *rest)


def regress(runs: Sequence[Run], out: Path, pool: Pool | None = None) -> dict[str, Any]:
    """Writes junit.xml, coverage.html and coverage.json, and gives the last."""
    shutil.rmtree(out / "runs", ignore_errors=True)
    done, failures = dict[int, Outcome](), list[dict[str, str]]()
    tasks = {
        n: partial(run.bench.run, run.seed, out.absolute() / f"runs/{run.seed}")
        for n, run in enumerate(runs)
    }
    for n, outcome in (pool or Pool()).each(tasks):
        done[n], run = outcome, runs[n]
        if not outcome.log.exists():
            raise QloomError(f"the workers do not share {out}; choose a folder that they do")
        print(f"{'FAIL' if outcome.failures else 'PASS'} {run.name}", flush=True)
        for test, cause in outcome.failures.items():
            again = replay(run.bench.case, test, run.bench.simulator, run.seed)
            failures.append({"run": run.name, "test": test, "cause": cause, "replay": again})
            print(f"     {test}: {cause}\n     Replay: {again}", flush=True)

    outcomes = [done[n] for n in range(len(runs))]
    failures.sort(key=lambda one: (one["run"], one["test"]))
    folders = [outcome.log.parent for outcome in outcomes]
    points = {name: dict.fromkeys(bins, False) for name, bins in testplan.points().items()}
    for path in (path for folder in folders for path in folder.glob(cover.FILE)):
        for name, bins in json.loads(path.read_bytes()).items():
            points.setdefault(name, dict.fromkeys(bins, False)).update(
                {one: True for one in bins if bins[one]}
            )
    hits = [hit for bins in points.values() for hit in bins.values()]
    measured = (path for folder in folders for path in folder.glob(code_coverage.FILE))
    report = code_coverage.summary(code_coverage.merged(measured)) | {
        "functional": {
            "points": len(hits),
            "hit": sum(hits),
            "waived": {},
            "share": sum(hits) / len(hits),
        },
        "bins": points,
        "tests": sum(len(run.bench.case.tests) for run in runs),
        "clocks": sum(outcome.clocks for outcome in outcomes),
        "failures": failures,
        "holes": list(testplan.holes(testplan.features())),
    }
    _junit(runs, outcomes, failures).write(out / "junit.xml", "utf-8", True)
    (out / "coverage.json").write_text(json.dumps(report), encoding="utf-8")
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, Path(qloom.__file__).parent]),
        autoescape=True,
    )
    html = pages.get_template("coverage.html.j2").render(
        report, features=testplan.features(), floors=FLOORS
    )
    (out / "coverage.html").write_text(html, encoding="utf-8")
    return report


def _junit(runs: Sequence[Run], outcomes: Sequence[Outcome], failures: list[dict[str, str]]) -> Any:
    root, faults = (
        ElementTree.Element("testsuites"),
        {(one["run"], one["test"]): one for one in failures},
    )
    for run, outcome in zip(runs, outcomes, strict=True):
        tests = run.bench.case.tests
        counts = {"tests": str(len(tests)), "failures": str(len(outcome.failures))}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=run.name)
        for test in tests:
            seconds = f"{outcome.seconds.get(test, 0):.2f}"
            case = ElementTree.SubElement(
                suite, "testcase", name=test, classname=run.name, time=seconds
            )
            if fault := faults.get((run.name, test)):
                ElementTree.SubElement(case, "failure", message=fault["cause"]).text = fault[
                    "replay"
                ]
    return ElementTree.ElementTree(root)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 1 on a failed test, a hole in the plan, or coverage below its floor."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("build/regress"))
    options.add_fields(parser, Pool)
    args = parser.parse_args(argv)
    if args.seed < 0 or args.seeds < 1:
        parser.error("give a seed from 0, and one seed or more")
    runs = list(full(range(args.seed, args.seed + args.seeds)))
    report = regress(runs, args.out, Pool(args.workers, args.scheduler))
    faults = [f"{len(report['failures'])} tests failed"] * bool(report["failures"]) + report[
        "holes"
    ]
    print(f"\n{report['tests']:,} tests, {report['clocks']:,} clocks")
    for kind, floor in FLOORS.items():
        own = report[kind]
        counts = f"{own['hit']:,} of {own['points']:,} hit, {sum(own['waived'].values()):,} waived"
        print(f"{kind:11}{own['share']:7.2%}: {counts}")
        faults += [f"{kind} coverage is below {floor:.0%}"] * (own["share"] < floor)
    print(f"Report: {args.out / 'coverage.html'}")
    print(f"Verdict: {'FAIL: ' + '; '.join(faults) if faults else 'PASS'}")
    return int(bool(faults))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except QloomError as error:
        sys.exit(f"qloom: {error}")

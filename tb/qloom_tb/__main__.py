"""`make sim`: check the RTL against the golden model, and with no test named, also train on it."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from qloom.hw import tools
from qloom.support.errors import QloomError
from qloom.support.parallel import threads
from qloom_tb import cover, launch, plan, unused
from qloom_tb.demo import Demo
from qloom_tb.request import Request, replay
from qloom_tb.signoff import testplan
from qloom_tb.verdict import command


@command
def main(argv: Sequence[str] | None = None) -> bool | None:
    """Fails on any mismatch."""
    parser = argparse.ArgumentParser(prog="python -m qloom_tb", description=__doc__)
    parser.add_argument("--sim", default="verilator", help="verilator or icarus")
    parser.add_argument("--test", help="a test, a group of tests, or 'list'")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--waves", action="store_true")
    parser.add_argument("--module", default="", help="Python files or modules with your own tests")
    parser.add_argument("--top", default="", help="one of qloom's tops, or your wrapper of it")
    parser.add_argument("--sources", default="", help="its Verilog files")
    parser.add_argument("--params", default="", help="NAME=VALUE for each parameter of the top")
    parser.add_argument(
        "--out", type=Path, default=Path("build"), help="for logs, waves and the report"
    )
    args = parser.parse_args(argv)
    if args.sim not in launch.SIMULATORS:
        raise QloomError(f"there is no simulator {args.sim!r}; choose verilator or icarus")
    if not args.seed.isdecimal() or int(args.seed) >= 2**62:
        raise QloomError(f"the seed is {args.seed!r}; give a whole number from 0 up")
    request = Request.of(args.module, args.top, args.sources, args.params)
    if args.test == "list":
        for name, text in request.names().items():
            print(f"{name:19} {text}".rstrip())
        return None
    launch.require_libpython()  # before anything is fetched or started
    alone = args.test or request != Request()
    return (_bench if alone else _bench_and_train)(args, request.cases(args.test))


def _bench_and_train(args: argparse.Namespace, cases: list[plan.Case]) -> bool:
    tools.require(tools.VERILATOR)  # once, not in both processes
    demo = Demo(args.out / "jamming", int(args.seed))
    try:
        return _bench(args, cases) and demo.finish()
    finally:
        demo.cancel()


def _bench(args: argparse.Namespace, cases: list[plan.Case]) -> bool:
    benches = [launch.Bench(case, args.sim, args.waves) for case in cases]
    if sources := cases[0].sources:
        with threads() as pool:
            unused.check_sources(sources, set().union(*pool.map(launch.Bench.elaborated, benches)))
    print(
        f"The RTL against the golden model under pyuvm, on {args.sim} with seed {args.seed}:",
        flush=True,
    )

    def simulate(bench: launch.Bench) -> launch.Outcome:
        return bench.run(int(args.seed), args.out / "sim")

    passed = True
    with threads() as pool:
        for case, outcome in zip(cases, pool.map(simulate, benches), strict=True):
            for name in outcome.skipped:
                print(f"  SKIP {name} on {case.name}")
            for name, cause in outcome.failures.items():
                print(f"  FAIL {name} on {case.name}, seed {args.seed}: {cause}")
                print(f"       Replay: {replay(case, name, args.sim, int(args.seed))}")
            if outcome.failures:
                passed = False
                print(f"       Log: {outcome.log}")
            else:
                counts = ", ".join(f"{count:,} {what}" for what, count in outcome.compared.items())
                done = f"compared {counts}" if counts else f"ran {', '.join(outcome.seconds)}"
                print(f"  PASS {case.name}: {done}")
                for line in _covered(outcome.log.with_name(cover.FILE)) if case.scripts else ():
                    print(f"       {line}")
            if outcome.waves:
                print(f"       Waves: {outcome.waves}")
            sys.stdout.flush()
    return passed


def _covered(path: Path) -> list[str]:
    """The cover points that a user added."""
    points = json.loads(path.read_bytes()) if path.exists() else {}
    own = {name for feature in testplan.features() for name in feature.points}
    return [
        f"Cover point {name}: {sum(bins.values())} of {len(bins)} bins"
        for name, bins in points.items()
        if name not in own
    ]


if __name__ == "__main__":
    sys.exit(main())

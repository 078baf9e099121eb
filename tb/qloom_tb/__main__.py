"""`make sim`: check the RTL against the golden model, and with no test named, also train on it."""

import argparse
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from qloom.errors import QloomError
from qloom.hw import tools
from qloom_tb import launch, plan
from qloom_tb.showcase import Showcase


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0 if all passed, 1 on a mismatch and 2 on bad input."""
    parser = argparse.ArgumentParser(prog="python -m qloom_tb", description=__doc__)
    parser.add_argument("--sim", default="verilator", help="verilator or icarus")
    parser.add_argument("--test", help="a test, a group of tests, or 'list'")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--waves", action="store_true")
    parser.add_argument(
        "--out", type=Path, default=Path("build"), help="for logs, waves and the report"
    )
    args = parser.parse_args(argv)
    try:
        if args.sim not in launch.SIMULATORS:
            raise QloomError(f"there is no simulator {args.sim!r}; choose verilator or icarus")
        if not args.seed.isdecimal() or int(args.seed) >= 2**62:
            raise QloomError(f"the seed is {args.seed!r}; give a whole number from 0 up")
        if args.test == "list":
            print(
                "\n".join(f"{name:20}{plan.GROUPS.get(name, '')}".rstrip() for name in plan.names())
            )
            return 0
        passed = _bench(args, args.test) if args.test else _bench_and_train(args)
    except QloomError as error:
        print(f"qloom: {error}", file=sys.stderr)
        return 2
    print(f"\nVerdict: {'PASS' if passed else 'FAIL'}")
    return 0 if passed else 1


def _bench_and_train(args: argparse.Namespace) -> bool:
    tools.require(tools.VERILATOR)  # once, not in both processes
    showcase = Showcase(args.out / "jamming", int(args.seed))
    try:
        return _bench(args, "core") and showcase.finish()
    finally:
        showcase.cancel()


def _bench(args: argparse.Namespace, test: str) -> bool:
    cases = plan.cases(test)
    print(
        f"The RTL against the golden model under pyuvm, on {args.sim} with seed {args.seed}:",
        flush=True,
    )

    def simulate(case: plan.Case) -> launch.Outcome:
        return launch.run(case, args.sim, int(args.seed), args.out / "sim", args.waves)

    passed = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case, outcome in zip(cases, pool.map(simulate, cases), strict=True):
            for name, cause in outcome.failures.items():
                print(f"  FAIL {name} on {case.name}, seed {args.seed}: {cause}")
            if outcome.failures:
                passed = False
                again = case.replay(next(iter(outcome.failures)))
                print(
                    f"       Replay: make sim SIM={args.sim} TEST={again} SEED={args.seed} WAVES=1"
                )
                print(f"       Log: {outcome.log}")
            else:
                counts = ", ".join(f"{count:,} {what}" for what, count in outcome.compared.items())
                print(f"  PASS {case.name}: compared {counts}")
            if outcome.waves:
                print(f"       Waves: {outcome.waves}")
            sys.stdout.flush()
    return passed


if __name__ == "__main__":
    sys.exit(main())

"""The time and memory that large problems take, each in a process of its own."""

import tempfile
from pathlib import Path

from qloom.bench import python

RUNS = {
    "10^6 rows": ((25_000, 4, 10), False, ["solve p.csv"]),
    "10^6 rows, with names and decimal commas": ((25_000, 4, 10), True, ["solve p.csv"]),
    "10^7 rows": ((250_000, 4, 10), False, ["solve p.csv"]),
    "100,000 states": (
        (100_000, 2, 3),
        False,
        ["train p.csv --out run", "export run --out bundle"],
    ),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for label, (shape, named, commands) in RUNS.items():
            code = f"from qloom.bench.inputs import *; outcomes(Path('p.csv'), {shape}, 0, {named})"
            python(Path(name), "-c", code)
            for command in commands:
                cost = python(Path(name), "-m", "qloom", *command.split())
                print(f"{label}, {command}: {cost.seconds:.1f} s, {cost.memory_mib:,.0f} MiB")
                print(cost.printed[-300:] * ("--out" in command), flush=True)


if __name__ == "__main__":
    main()

"""The time and memory that large problems take, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

import numpy as np


def write(path: Path, states: int, actions: int, outcomes: int, named: bool = False) -> None:
    """A random sparse problem, with full-length probabilities and rewards."""
    rng = np.random.default_rng(0)
    state, action, _ = np.indices((states, actions, outcomes)).reshape(3, -1)
    chances = rng.dirichlet(np.ones(outcomes), states * actions).ravel()
    columns = state, action, rng.integers(states, size=len(state)), chances, rng.random(len(state))
    row = "s{};a{};s{};{};{}\n" if named else "{},{},{},{},{}\n"
    with path.open("w", encoding="utf-8") as file:
        file.write(
            "state,action,next_state,probability,reward\n".replace(",", row[3 if named else 2])
        )
        lines = map(row.format, *(column.tolist() for column in columns))
        file.writelines((line.replace(".", ",") for line in lines) if named else lines)


def timed(label: str, *words: object) -> None:
    began = time.perf_counter()
    command = [sys.executable, "-m", "qloom", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        result = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    facts = {key: result[key] for key in ("updates", "seconds", "near_optimal") if key in result}
    cost = f"{time.perf_counter() - began:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU"
    print(f"{label}: {cost}, {usage.ru_maxrss / 1024:,.0f} MiB {facts or ''}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "problem.csv")
        for label, size in {
            "10^6 rows": (25_000, 4, 10),
            "10^6 rows, with names and decimal commas": (25_000, 4, 10, True),
            "10^7 rows": (250_000, 4, 10),
        }.items():
            maker = Process(target=write, args=(path, *size))  # whose memory must not count
            maker.start()
            maker.join()
            timed(f"solve, {label}", "solve", path)
        write(path, 100_000, 2, 3)
        timed("train, 100,000 states", "train", path, "--out", Path(name, "run"))
        timed("export, 100,000 states", "export", Path(name, "run"), "--out", Path(name, "bundle"))


if __name__ == "__main__":
    main()

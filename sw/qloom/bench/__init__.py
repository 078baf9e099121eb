"""`qloom bench`: every feature's time and memory, and races against peers.

All the work is done in child processes, whose peak memory would otherwise start at this one's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from qloom.bench.features import FEATURES, Feature
from qloom.support.errors import QloomError

# Each is a module in `races`, with what it needs installed.
RACES = {
    "q_learning": (),
    "particles": ("stonesoup",),
    "kalman": ("filterpy",),
    "herding": ("mealpy",),
    "ddpg": ("stable_baselines3",),
    "mappo": ("torchrl",),
    "rates": (),
}
_SIZES = {"small": 1, "large": 10}


__all__ = ["FEATURES", "RACES", "python", "run"]


class Cost(NamedTuple):
    seconds: float
    memory_mib: float  # of its largest process
    printed: str


def run(names: Sequence[str] = (), seed: int = 0) -> dict[str, Any]:
    """Those features and races, or all. The seed draws the inputs."""
    needs = {name: one.needs for name, one in FEATURES.items()} | RACES
    for name in set(names) - needs.keys():
        raise QloomError(f"there is no benchmark {name!r}; choose from {', '.join(needs)}")
    found: dict[str, Any] = {"seed": seed, "features": {}, "races": {}, "skipped": {}}
    with tempfile.TemporaryDirectory(prefix="qloom-") as scratch:
        python(Path(scratch), "-m", "qloom.bench.inputs", "cache")
        env = {"QLOOM_CACHE": str(Path(scratch, "cache"))}
        for name in dict.fromkeys(names or needs):
            if missing := [module for module in needs[name] if not find_spec(module)]:
                found["skipped"][name] = missing
                continue
            print(f"Timing {name}", file=sys.stderr, flush=True)
            if name in RACES:
                code = f"from qloom.bench.races import {name}, report; report({name}.race({seed}))"
                found["races"] |= json.loads(
                    python(Path(scratch), "-c", code).printed.splitlines()[-1]
                )
                continue
            for size, scale in _SIZES.items():
                (folder := Path(scratch, name, size)).mkdir(parents=True)
                found["features"][f"{name}, {size}"] = _timed(
                    FEATURES[name], folder, scale, seed, env
                )
    return found


def _timed(
    feature: Feature, folder: Path, scale: int, seed: int, env: dict[str, str]
) -> dict[str, Any]:
    if feature.given:
        python(folder, "-m", "qloom.bench.inputs", feature.given, scale, seed)
    words, code = feature.commands(scale, seed)
    first = python(folder, "-m", "qloom", *words, env=env)
    again = python(folder, "-m", "qloom", *words, env=env) if scale == 1 else first
    api = python(folder, "-c", code, env=env)
    return {
        "first_s": first.seconds,
        "again_s": again.seconds if scale == 1 else None,
        "python_s": api.seconds,
        "memory_mib": round(api.memory_mib),
    }


def python(folder: Path, *words: object, env: dict[str, str] | None = None) -> Cost:
    """Run this interpreter in a process of its own."""
    began, command = time.perf_counter(), [sys.executable, *map(str, words)]
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(
            command, cwd=folder, env=os.environ | (env or {}), stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode, seconds = status, time.perf_counter() - began
        log.seek(0)
        printed = log.read()
    if status:
        raise QloomError(f"{' '.join(command[1:])!s:.120} failed: {printed[-300:]}")
    return Cost(seconds, usage.ru_maxrss / 1024, printed)

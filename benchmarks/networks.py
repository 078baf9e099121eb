"""The engine beside torch and ONNX Runtime on one core, and the time to export and verify.

It leaves its bundles in build/networks, for `qloom synth`.
"""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

import qloom

FOLDER = Path("build/networks")
NETWORKS = {
    "small": [8, 64, 64, 4],
    "reference": [96, 256, 256, 21],
    "deep": [96, *[256] * 5, 21],
}


def saved(name: str) -> tuple[torch.nn.Module, np.ndarray]:
    """A random network with ReLU and its observations, also as NAME.onnx and NAME.npy."""
    torch.manual_seed(0)
    widths, module = NETWORKS[name], torch.nn.Sequential()
    for inputs, outputs in itertools.pairwise(widths):
        module.extend([torch.nn.Linear(inputs, outputs), torch.nn.ReLU()])
    module, rows = module[:-1].eval(), torch.randn(8000, widths[0])
    torch.onnx.export(module, (rows[:1],), FOLDER / f"{name}.onnx", verbose=False)
    np.save(FOLDER / f"{name}.npy", rows.numpy())
    return module, rows.numpy()


def microseconds(call: Callable[[Any], Any], given: Any, repeats: int = 2000) -> str:
    """The median and the 99th percentile of a call's time."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call(given)
        times.append(1e6 * (time.perf_counter() - began))
    return f"{statistics.median(times):.1f} µs (99%: {np.quantile(times, 0.99):.1f})"


def peers(name: str, module: torch.nn.Module, rows: np.ndarray) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options)
    bound, one = session.io_binding(), torch.from_numpy(rows[:1])
    bound.bind_cpu_input(session.get_inputs()[0].name, rows[:1])
    bound.bind_output(session.get_outputs()[0].name)
    frozen = torch.jit.freeze(torch.jit.trace(module, one))
    with torch.inference_mode():
        print(f"  torch: {microseconds(module, one)}; frozen: {microseconds(frozen, one)}")
    print(f"  ONNX Runtime, with bound buffers: {microseconds(session.run_with_iobinding, bound)}")


def command(*words: object) -> float:
    """The seconds that it takes."""
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "qloom", *map(str, words)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - began


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for name in NETWORKS:
        module, rows = saved(name)
        for bits in None, 8:
            out = FOLDER / f"{name}_{bits or 'default'}"
            report = qloom.export(module, out, calibrate=rows, weight_bits=bits, force=True)
            print(
                f"{out.name}: {report['weight_bits']} bits, {report['multipliers']} multipliers, "
                f"{report['multipliers_busy']:.1%} busy, {report['latency_clocks']} clocks, "
                f"largest error {report['largest_error']:.3%}"
            )
        peers(name, module, rows)
        for backend, count in ("model", len(rows)), ("rtl", 200):
            act = qloom.load(out, backend).act
            print(
                f"  act on {backend}: {microseconds(act, rows[0], 200)}; "
                f"for {count:,} rows {microseconds(act, rows[:count], 5)}"
            )
        source, out = FOLDER / name, FOLDER / f"{name}_default"
        exporting = "export", f"{source}.onnx", "--calibrate", f"{source}.npy", "--force", "--out"
        print(f"  export {command(*exporting, out):.1f} s, verify {command('verify', out):.1f} s")


if __name__ == "__main__":
    main()

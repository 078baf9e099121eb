"""Random inputs, written into the working folder."""

import sys
from pathlib import Path

import numpy as np

import qloom
from qloom.hw import tools


def outcomes(path: Path, shape: tuple[int, int, int], seed: int, named: bool = False) -> None:
    """A problem of (states, actions, outcomes), whose numbers have all their digits.

    A `named` one also has semicolons and decimal commas.
    """
    rng, (state, action, _) = np.random.default_rng(seed), np.indices(shape).reshape(3, -1)
    chances = rng.dirichlet(np.ones(shape[2]), shape[0] * shape[1]).ravel()
    columns = (
        state,
        action,
        rng.integers(shape[0], size=len(state)),
        chances,
        rng.random(len(state)),
    )
    row = "s{};a{};s{};{};{}\n" if named else "{},{},{},{},{}\n"
    with path.open("w", encoding="utf-8") as file:
        file.write(
            "state,action,next_state,probability,reward\n".replace(",", ";" if named else ",")
        )
        lines = map(row.format, *(column.tolist() for column in columns))
        file.writelines((line.replace(".", ",") for line in lines) if named else lines)


def problem(scale: int, seed: int) -> None:
    outcomes(Path("problem.csv"), (50 * scale, 4, 3), seed)


def large_problem(scale: int, seed: int) -> None:
    outcomes(Path("problem.csv"), (2500 * scale, 4, 10), seed)


def chain(path: Path, states: int) -> None:
    """A corridor in which only the far end pays."""
    rows = (
        f"{s},0,{max(s - 1, 0)},1,0\n{s},1,{s + 1},1,{int(s == states - 1)}\n"
        for s in range(states)
    )
    path.write_text("s,a,to,p,r\n" + "".join(rows), encoding="utf-8")


def dense(seed: int) -> None:
    rng = np.random.default_rng(seed)
    np.savez("dense.npz", P=rng.dirichlet(np.ones(2000), (10, 2000)), R=rng.random((2000, 10)))


def table(scale: int, seed: int) -> None:
    np.save("q.npy", np.random.default_rng(seed).normal(size=(500 * scale, 6)))


def bundle(scale: int, seed: int) -> None:
    table(scale, seed)
    qloom.export("q.npy", "bundle")


def network(scale: int, seed: int) -> None:
    import torch

    from qloom.rl import networks

    width = round(64 * scale**0.5)
    torch.manual_seed(seed)
    module, rows = networks.mlp([12, width, width, 3]).eval(), torch.randn(5000, 12)
    torch.onnx.export(module, (rows[:1],), "net.onnx", dynamo=False)
    np.save("rows.npy", rows.numpy())


def cache() -> None:
    """One with the tools in it, and nothing compiled."""
    Path("cache").mkdir()
    for tool in tools.VERILATOR, tools.ICARUS, tools.YOSYS:
        if tools.require(tool).fetched:
            Path("cache", tool.prefix.name).symlink_to(tool.prefix)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))

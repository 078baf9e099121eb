import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from qloom.cli import main
from qloom.hw import tools
from qloom.mdp.mdp import MDP

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def random_mdp():
    """Makes a problem with missing actions, self-loops and terminations."""

    def make(seed, states=6, actions=3, scale=1.0):
        rng = np.random.default_rng(seed)
        outcomes = [
            (state, action, rng.integers(states), share, scale * rng.normal(), rng.random() < 0.1)
            for state in range(states)
            for action in range(actions)
            if action == state % actions or rng.random() < 0.8
            for share in rng.dirichlet(np.ones(rng.integers(1, 6)))
        ]
        return MDP.from_outcomes("random", states, actions, outcomes, rng.random(states), 0.9)

    return make


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words and not status else out, err

    return run


@pytest.fixture
def run_c(tmp_path_factory):
    """Compiles statements under a header, with no warning allowed, and gives what they print."""

    def run(header, body):
        folder, verilator = tmp_path_factory.mktemp("c"), tools.require(tools.VERILATOR)
        source = (
            f'#include "{Path(header).resolve()}"\n#include <stdio.h>\nint main(void) {{{body}}}\n'
        )
        (folder / "use.c").write_text(source)
        compiler = next(verilator.program.parent.glob("*-gcc")) if verilator.fetched else "cc"
        tools.run(
            "cc",
            [compiler, "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "use.c"],
            folder,
        )
        return tools.run("program", [folder / "a.out"])

    return run

"""Sweeps, training and regressions on several workers, on a cluster on loopback, and stopped."""

import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import distributed
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import qloom
from qloom import QloomError
from qloom.api.sources import Source
from qloom.stacks import uav
from qloom.support import parallel
from qloom.support.parallel import Pool
from qloom.support.resuming import checkpoints
from qloom.tabular import batches
from qloom_tb import plan
from qloom_tb.launch import Bench
from qloom_tb.signoff import regress
from qloom_tb.signoff.regress_plan import Run

SWEEPS = {
    "jamming": {"rule": ["q", "double"], "actors": [None, 3], "seeds": 2, "updates": 20_000},
    "gym:FrozenLake-v1": {"stepped": True, "seeds": 3, "updates": 1000, "curve_points": 1},
}


def same(first, second):
    assert (first.q == second.q).all()
    assert first | {"seconds": 0} == second | {"seconds": 0}


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as started:
        yield started


@pytest.mark.parametrize("source", SWEEPS)
def test_a_stopped_sweep_resumes_to_what_several_workers_give(source, tmp_path, monkeypatch):
    whole, train, calls = qloom.sweep(source, workers=2, **SWEEPS[source]), batches.train, []

    def stopping(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return train(*arguments)

    monkeypatch.setattr(batches, "train", stopping)
    with pytest.raises(KeyboardInterrupt):
        qloom.sweep(source, tmp_path / "out", workers=1, **SWEEPS[source])
    assert [path.name for path in tmp_path.iterdir()] == ["out.partial"]
    same(qloom.sweep(source, tmp_path / "out", workers=1, **SWEEPS[source]), whole)
    assert len(calls) == 1 + {"jamming": 6}.get(source, 3)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_changed_problem_does_not_take_a_stopped_sweeps_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for reward in 1, 5:
        Path("p.csv").write_text(f"state,action,next_state,probability,reward\n0,0,0,1,{reward}\n")
        if reward == 1:
            with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):  # noqa: PT012
                patched.setattr(qloom.tabular.report.TabularReport, "save", lambda *_: 1 / 0)
                qloom.sweep("p.csv", "out", updates=999)
    with pytest.raises(QloomError, match=r"source = p\.csv, and this run has jamming"):
        qloom.sweep("jamming", "out", updates=999)
    same(qloom.sweep("p.csv", "out", updates=999), qloom.sweep("p.csv", updates=999))


def test_an_environments_fingerprint_follows_what_it_does(monkeypatch):
    lake = Source("gym:FrozenLake-v1", stepped=True).load()
    first, step = lake.fingerprint, FrozenLakeEnv.step
    assert lake.fingerprint == first
    monkeypatch.setattr(FrozenLakeEnv, "step", lambda *given: (0, *step(*given)[1:]))
    assert lake.fingerprint != first


def test_a_worker_stops_once_its_run_has(tmp_path):
    with contextlib.suppress(KeyboardInterrupt), checkpoints(tmp_path / "out", {}) as first:
        first.save("some", {}, [])
        first.check()
        raise KeyboardInterrupt
    with pytest.raises(QloomError, match="has stopped"):
        first.check()
    with checkpoints(tmp_path / "out", {}), pytest.raises(QloomError, match="has stopped"):
        first.check()


def test_a_folder_in_the_way_of_the_checkpoints_is_left_alone(tmp_path):
    (notes := tmp_path / "out.partial/notes.txt").parent.mkdir()
    notes.touch()
    with pytest.raises(QloomError, match="another --out"):
        qloom.sweep("jamming", tmp_path / "out", seeds=1, updates=1000)
    assert notes.exists()


def test_a_killed_local_worker_loses_no_task(tmp_path):
    def task(number, always=False):
        if always or (number == 2 and not (tmp_path / "killed").exists()):
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    tasks = {number: lambda number=number: task(number) for number in range(5)}
    assert sorted(Pool(2).each(tasks, processes=True)) == [(n, n**2) for n in range(5)]
    assert (tmp_path / "killed").exists()
    with pytest.raises(QloomError, match="keep dying"):
        list(Pool(2).each(dict.fromkeys("ab", lambda: task(0, True)), processes=True))


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(cluster, cli):
    address, killed = cluster.scheduler_address, []

    def kill_a_busy_worker():
        while not (busy := [one for one in cluster.scheduler.workers.values() if one.processing]):
            time.sleep(0.01)
        killed.append(busy[0].pid)
        os.kill(busy[0].pid, signal.SIGKILL)

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    for source, settings in SWEEPS.items():
        same(qloom.sweep(source, scheduler=address, **settings), qloom.sweep(source, **settings))
    assert killed
    assert cli("sweep", "jamming", "--updates", 999, "--scheduler", address, "--out", "out")[0] == 0
    assert np.load("out/q.npy").shape == (10, 10, 8)

    assert dict(Pool(scheduler=address).each({0: os.getpid}))[0] not in (os.getpid(), *killed)
    quick = {"steps": 10, "seeds": 2, "ppo_rounds": 2, "methods": "mappo"}
    there = uav.train("there", scheduler=address, **quick)
    here = uav.train("here", workers=1, **quick)
    assert there["checksum"] == here["checksum"]

    runs = [Run(Bench(*plan.cases("lfsr"), "icarus"), seed) for seed in (1, 2)]
    report = regress.regress(runs, Path("regress"), Pool(scheduler=address))
    assert (report["tests"], report["failures"]) == (2, [])


def test_a_scheduler_that_has_stopped_gets_one_line(cli, monkeypatch):
    monkeypatch.setattr(parallel, "_PATIENCE_S", 1)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty:
        words = "sweep", "jamming", "--scheduler", empty.scheduler_address, "--out", "out"
        assert "has no worker" in cli(*words)[2]
    assert "no Dask scheduler answers" in cli(*words)[2]
    assert "has its own workers" in cli(*words, "--workers", 2)[2]
    assert not list(Path().iterdir())


def test_a_cluster_of_one_core_does_the_work_itself():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as small:
        done = Pool(scheduler=small.scheduler_address).each(dict.fromkeys("abc", os.getpid))
        assert os.getpid() not in dict(done).values()

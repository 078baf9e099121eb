"""A command that is killed, or that meets a full disk or a read-only home."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import qloom
from qloom import QloomError
from qloom.hw import cache
from qloom.support.resuming import checkpoints
from qloom_model import jit

QLOOM = sys.executable, "-m", "qloom"
WRITING = """
import subprocess, sys
from pathlib import Path
from qloom import cli
from qloom.support import output

def run():
    with output.folder(Path("out"), False) as folder:
        (folder / "half").touch()
        subprocess.run("sleep 300 & echo $! > pid.new; mv pid.new pid; wait", shell=True)

cli.doctor.run = run
sys.exit(cli.main(["doctor"]))
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_sigterm_removes_unfinished_files_and_stops_every_descendant(tmp_path):
    command = [sys.executable, "-c", WRITING]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as child:
        wait_for((tmp_path / "pid").exists)
        sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
        child.terminate()
        assert child.wait() == 128 + signal.SIGTERM
        wait_for(lambda: ended(sleeper))
        assert b"Traceback" not in child.stderr.read()
    assert [path.name for path in tmp_path.iterdir()] == ["pid"]


def test_a_write_that_is_cut_short_names_its_folder_and_leaves_nothing(tmp_path):
    report = qloom.train("jamming", updates=500)
    report.page(report)  # so that matplotlib has written its own cache
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, before[1]))
    try:
        with pytest.raises(QloomError, match=f"cannot write {tmp_path}/run ") as saving:
            report.save(tmp_path / "run")
        with (
            pytest.raises(QloomError, match=r"cannot write .*out\.partial/actor\.npz"),
            checkpoints(tmp_path / "out", {}) as kept,
        ):
            kept.save("actor", {"weights": np.ones(999)}, [])
        with pytest.raises(QloomError, match=r"cannot write .*built .*QLOOM_CACHE"):
            cache.ensure(tmp_path / "built", lambda made: (made / "big").write_bytes(bytes(999)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "None" not in str(saving.value)
    assert {path.name for path in tmp_path.iterdir()} <= {"built.lock"}


def test_a_full_disk_elsewhere_is_named(cli, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(qloom, "solve", full)
    status, _, error = cli("solve", "jamming")
    assert (status, "cannot write /" in error, "No space left" in error) == (2, True, True)


def test_a_full_standard_output_gets_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*QLOOM, "doctor"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write the standard output" in done.stderr


def test_a_home_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "home").touch()  # a file, which stops root too
    env = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    words = ["train", "jamming", "--updates", "500", "--out", "run", "--json"]
    done = subprocess.run([*QLOOM, *words], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, env["HOME"] in done.stderr) == (0, False), done.stderr
    assert json.loads(done.stdout)["updates"] == 500
    assert list(tmp_path.glob("qloom-cache-*/numba-*"))


def test_a_read_only_cache_still_gives_its_tools_and_an_open_folder_is_not_trusted(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("QLOOM_CACHE", str(tmp_path / "cache"))
    tool = cache.ensure(cache.location("tool", 1), lambda _: None)
    (shared := tmp_path / f"qloom-cache-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    monkeypatch.setattr(jit, "_writable", lambda _: False)
    monkeypatch.setattr(jit, "_temporary_cache", jit._temporary_cache.__wrapped__)
    monkeypatch.setattr(jit.tempfile, "tempdir", str(tmp_path))
    assert cache.location("tool", 1) == tool
    assert cache.location("tool", 2).parent not in (tool.parent, shared)

"""No command deletes or replaces a file that qloom did not write exactly as it is."""

import errno
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import qloom
from qloom import QloomError
from qloom.support import checksums, output
from qloom.support.resuming import checkpoints
from qloom.tabular import batches

TRAIN = "train jamming --updates 500"
WRITERS = {
    "run": TRAIN,
    "sweep": "sweep jamming --updates 500 --seeds 2 --workers 1",
    "bundle": "export jamming",
    "stack": "pursuit eval --episodes 9 --methods best",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write(text, force=True, meanwhile=lambda: None):
    output.check(Path("out"), force)
    meanwhile()
    with output.folder(Path("out"), force) as folder:
        (folder / "qloom.bit").write_text(text)


@pytest.mark.parametrize("kind", WRITERS)
def test_force_refuses_an_edit_to_any_file_and_replaces_an_untouched_result(cli, kind):
    words = *WRITERS[kind].split(), "--out", "out", "--force"
    assert cli(*words)[0] == 0
    for name in checksums.files(Path("out")):
        original = (path := Path("out", name)).read_bytes()
        path.write_bytes(original + b" ")
        before, (status, _, error) = contents(), cli(*words)
        assert (status, f"{path} has been changed" in error) == (2, True), error
        assert contents() == before
        path.write_bytes(original)
    assert cli(*words)[0] == 0
    assert [path.name for path in Path().iterdir()] == ["out"]


def test_a_link_in_place_of_a_file_is_the_users():
    write("first")
    Path("out/qloom.bit").rename("mine.bit")
    Path("out/qloom.bit").symlink_to("../mine.bit")
    with pytest.raises(QloomError, match="has been changed"):
        write("second")


def test_edits_to_format_1_results_survive(cli):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format_1.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("frozen/shop.sdc").write_text("mine")
    assert "shop.sdc has been changed" in cli(*TRAIN.split(), "--out", "frozen", "--force")[2]
    Path("run/report.html").write_text("mine")
    Path("run.old").write_text("also mine")
    status, _, error = cli(*TRAIN.split(), "--out", "run", "--force")
    assert (status, "run.old2" in error) == (0, True)
    assert Path("run.old2/report.html").read_text() == "mine"
    assert Path("run.old").read_text() == "also mine"


@pytest.mark.parametrize("verb", ["train", "eval", "export"])
def test_a_scenario_inside_the_output_is_refused(cli, verb):
    cli(*WRITERS["stack"].split(), "--out", "out")
    Path("link.toml").symlink_to("out/scenario.toml")
    before = contents()
    for scenario in "out/scenario.toml", "link.toml":
        error = cli("pursuit", verb, "--scenario", scenario, "--out", "out", "--force")[2]
        assert "holds the input" in error
    assert contents() == before


@pytest.mark.parametrize("name", ["notes.txt", "q.npy"])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_file_saved_during_training_and_the_result_both_survive(cli, monkeypatch, name, earlier):
    words, train = (*TRAIN.split(), "--out", "out", "--force"), batches.train
    if earlier:
        cli(*words)

    def saving(*arguments):
        Path("out").mkdir(exist_ok=True)
        Path("out", name).write_text("mine")
        return train(*arguments)

    monkeypatch.setattr(batches, "train", saving)
    status, _, error = cli(*words, "--seed", 3)
    assert (status, error.count("\n"), "out.new" in error) == (2, 1, True), error
    assert Path("out", name).read_text() == "mine"
    assert json.loads(Path("out.new/report.json").read_text())["settings"]["seed"] == 3


def test_two_runs_into_one_folder_keep_both_results():
    output.check(Path("out"), False)
    with pytest.raises(QloomError, match="out.new"), output.folder(Path("out"), False) as slow:  # noqa: PT012, RUF043
        (slow / "qloom.bit").write_text("slow")
        write("quick")
    assert [Path(one, "qloom.bit").read_text() for one in ("out", "out.new")] == ["quick", "slow"]


def test_a_file_saved_after_the_last_check_survives(monkeypatch):
    write("first")
    rename = Path.rename

    def late(path, target):
        if path.name == "out":
            (path / "notes.txt").write_text("mine")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", late)
    write("second")
    assert contents("out.old") == {"out.old/notes.txt": b"mine"}


def test_a_failed_rename_keeps_both_results(monkeypatch):
    write("first")
    rename = Path.rename

    def busy(path, target):
        if (path.name, target.name) == ("new", "out"):
            raise OSError(errno.EBUSY, "Device or resource busy")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", busy)
    with pytest.raises(QloomError, match=r"busy.*out\.new"):
        write("second")
    assert [Path(one, "qloom.bit").read_text() for one in ("out", "out.new")] == ["first", "second"]


def test_saving_a_report_over_another_is_refused_and_leaves_nothing():
    report = qloom.train("jamming", "out", updates=500)
    with pytest.raises(QloomError, match="already exists"):
        report.save("out")
    assert [path.name for path in Path().iterdir()] == ["out"]


def test_only_qlooms_own_files_leave_the_checkpoints_folder():
    with checkpoints(Path("out"), {}) as kept:
        kept.save("actor", {"weights": np.ones(3)}, [])
        (logs := kept.folder / "tensorboard/actor").mkdir(parents=True)
        (logs / "events.out.tfevents.1.host").touch()
        (logs / "plot.png").touch()
        shutil.copy(kept.folder / "actor.npz", kept.folder / "backup.npz")
    assert set(contents()) == {"out.partial/backup.npz", "out.partial/tensorboard/actor/plot.png"}


@pytest.mark.parametrize(
    ("option", "path"), [("calibrate", "out/q.npy"), ("normalize", "out/q.npy"), ("engine", "out")]
)
def test_a_networks_other_inputs_inside_the_output_are_refused(cli, option, path):
    cli(*TRAIN.split(), "--out", "out")
    error = cli("export", "policy.onnx", f"--{option}", path, "--out", "out", "--force")[2]
    assert f"holds the input, {path}" in error

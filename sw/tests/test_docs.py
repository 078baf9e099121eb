import re
from pathlib import Path

import pytest

import qloom

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    (found,) = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    return found


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("training.md", "runs/epsilon/q.npy"),
        ("bundles.md", "thermostat/q.npy"),
        ("networks.md", "actor/network.npz"),
        ("stacks.md", "evader/report.html"),
        ("tracking.md", "."),
    ],
)
def test_the_python_example_runs(tmp_path, monkeypatch, page, written):
    monkeypatch.chdir(tmp_path)
    exec(example(page, "python"), {})
    assert Path(written).exists()


def test_the_example_file_solves(tmp_path):
    (tmp_path / "p.csv").write_text(example("files.md", "csv"))
    assert qloom.solve(tmp_path / "p.csv").policy.tolist() == ["sell", "work", None]

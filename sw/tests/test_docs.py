import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/training.md").read_text("utf-8"), re.S
    )
    exec(example, {})
    assert np.load("runs/epsilon/q.npy").shape == (8, 10, 8)

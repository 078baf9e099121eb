from pathlib import Path

import numpy as np
import pytest

import qloom
from qloom.tabular import jamming_tables
from qloom.tabular.intervals import Estimate


def test_all_five_tables_are_redone_and_each_row_is_a_plain_sweep(cli):
    words = "sweep jamming --tables --seeds 6 --episodes 1500 --out paper --json"
    status, report, _ = cli(*words.split())
    assert status == 0
    assert [len(table["rows"]) for table in report["tables"]] == [5, 5, 4, 6, 6]
    assert Path("paper/report.html").read_text("utf-8").count("<img") == 5

    same = {"preset": "paper", "rule": "target", "episodes": 1500, "seeds": 6, "curve_points": 80}
    for table, row, changes in (0, 0, {"alpha": 0.0625}), (2, 3, {"env_kwargs": {"penalty": 4}}):
        (group,) = qloom.sweep("jamming", **same, **changes).groups
        assert (
            report["tables"][table]["rows"][row]["speed"] == group["estimates"]["reached_episodes"]
        )
    again = qloom.train(**report["runs"][-1]["settings"])
    assert np.array_equal(again.q, np.load("paper/q.npy")[-1])

    alone, together = (report["tables"][3]["rows"][row]["speed"]["low"] for row in (2, 4))
    assert alone > 3 * together > 0


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [((9, 8, 10), ": reproduced"), ((6, 5, 7), "overlaps that of b"), ((2, 1, 3), "slower than b")],
)
def test_a_claim_is_reproduced_only_if_the_intervals_are_apart(rival, verdict):
    rows = [
        {"label": "b", "published": 20, "speed": Estimate(*rival)},
        {"label": "a", "published": 10, "speed": Estimate(5, 4, 6)},
        {"label": "ours", "published": None, "speed": Estimate(1, 1, 1)},
    ]
    table = jamming_tables.judged("title", "episodes", rows)
    assert verdict in table["verdict"]
    assert table["reproduced"] == (verdict == ": reproduced")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gym:Taxi-v4", "of jamming as it stands"),
        ("jamming --start 3", "of jamming as it stands"),
        ("jamming --alpha 0.5", "set alpha themselves"),
        ("jamming --q-bits 18 24", "one value of each setting"),
        ("jamming --backend float", "model or rtl"),
    ],
)
def test_what_would_change_the_tables_meaning_is_refused(cli, words, cause):
    status, _, err = cli("sweep", *words.split(), "--tables", "--out", "paper")
    assert (status, cause in err, Path("paper").exists()) == (2, True, False)

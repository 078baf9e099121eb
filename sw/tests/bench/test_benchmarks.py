import pytest

from qloom import bench
from qloom.bench import process
from qloom.cli import parser


@pytest.mark.parametrize("name", bench.FEATURES)
def test_a_feature_is_a_command_and_a_call(name):
    words, code = bench.FEATURES[name].commands(10, 0)
    assert parser().parse_args(words).command == name.partition("_")[0]
    compile(code, name, "exec")


def test_it_times_a_feature_measures_a_baseline_and_skips_what_is_missing(cli, monkeypatch):
    monkeypatch.setitem(bench.QUICK, "herding", ("absent_module",))
    _, found, _ = cli("bench", "export_table", "kalman", "herding", "--json")
    assert list(found["features"]) == ["export_table, small", "export_table, large"]
    assert all(row["python_s"] > 0 < row["memory_mib"] for row in found["features"].values())
    for row in found["measurements"].values():
        assert (row["peer"], row["ratio"]) == ("FilterPy", row["theirs"] / row["qloom"])
    assert (len(found["measurements"]), found["skipped"]) == (2, {"herding": ["absent_module"]})
    assert "no benchmark 'other'" in cli("bench", "other")[2]


def test_a_child_that_fails_is_no_result(tmp_path):
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        process.python(tmp_path, "-c", "1 / 0")

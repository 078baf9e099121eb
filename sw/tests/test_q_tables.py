from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import io

import qloom
from qloom.bundle.table import inputs, quantise
from qloom.bundle.table.policy import Policy
from qloom.mdp.files.options import Reading

Q = [[0.5, -np.inf, 2.25], [-1.5, 3.0, 0.0], [7.0, 1.0, 1000.5]]
PLAIN = "0.5,-inf,2.25\n-1.5,3,0\n7,1,1000.5\n"
STATES, ACTIONS = ("low", "mid", "high"), ("left", "stay", "right")


def beside(labels, text=PLAIN):
    return "".join(f"{label},{row}\n" for label, row in zip(labels, text.split(), strict=True))


@pytest.fixture
def read(tmp_path):
    def run(text, **reading):
        (tmp_path / "q.csv").write_text(text, encoding="utf-8")
        return inputs.of_path(tmp_path / "q.csv", Reading(**reading), None)

    return run


NAMED = "state,left,stay,right\n" + beside(STATES)
SAVED = {
    "plain": (PLAIN, range(3), range(3)),
    "decimal commas": (PLAIN.replace(",", ";").replace(".", ","), range(3), range(3)),
    "spaces": ("  " + PLAIN.replace(",", "  "), range(3), range(3)),
    "a title": ("\ufeffMy table\n\n" + PLAIN.replace("inf", "Inf") + ",,\n", range(3), range(3)),
    "savetxt": ("# left,stay,right\n" + PLAIN, range(3), ACTIONS),
    "named": (NAMED, STATES, ACTIONS),
    "named, under a title and past a margin": (
        ",Q,,,\n" + beside([""] * 4, NAMED),
        STATES,
        ACTIONS,
    ),
    "pandas": (",0,1,2\n" + beside(range(3)), range(3), range(3)),
    "numbers for actions": (",-1,0,1\n" + beside(STATES), STATES, range(-1, 2)),
    "a title with a comma": ("My table, trained in May\n" + NAMED, STATES, ACTIONS),
    "spaces and decimal commas": ("0,5 -inf 2,25\n-1,5 3,0 0\n7 1 1000,5\n", range(3), range(3)),
    "R": ('"left","stay","right"\n' + beside([1, 2, 3]), range(1, 4), ACTIONS),
    "the states last": (
        "left,stay,right,State\n" + beside(PLAIN.split(), " ".join(STATES)),
        STATES,
        ACTIONS,
    ),
    "names down the left": (beside(STATES), STATES, range(3)),
    "a cell a row": (
        "State,Action,Q\n"
        + "".join(f"{s + 1},{a},{Q[s][a]}\n" for s, a in np.ndindex(3, 3) if (s, a) != (0, 1)),
        range(1, 4),
        range(3),
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(read, way):
    text, states, actions = SAVED[way]
    found = read(text)
    assert (found.q.tolist(), found.states.names, found.actions.names) == (Q, states, actions)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("0,1,2\n" + PLAIN, "top"),
        ("price,5.5,10,20\n" + beside([1, 2, 3]), "both"),
        (beside(range(3)), "left"),
        ("level,a,b,c\n" + beside([1, 2, 3]), "both"),
    ],
)
def test_a_margin_that_counts_up_needs_the_option_that_is_named(read, text, labels):
    with pytest.raises(qloom.QloomError, match=f"--labels {labels} for labels"):
        read(text)
    assert read(text, labels=labels).q.tolist() == Q


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("3", "nan"), "row 2: 'nan' is not finite"),
        (PLAIN.replace("3", ""), "row 2: '' is no number"),
        (PLAIN.replace("0.5,-", "O.5,-"), "could hold labels or values"),
        (NAMED.replace("right", "right,notes"), "row 1 names 4 actions and the rows have 3"),
        (NAMED.replace("right", "best"), "the column 'best' looks like no action"),
        (NAMED + "\nSource: my run", "row 6 has 1 cells"),
        ("row,col,up\n0,0,.1\n0,1,.4\n1,0,.2\n1,1,.3", "first column could hold labels"),
        ("x,y,action,q\n0,0,0,.1\n0,0,1,.4", "the column 'action' looks like no action"),
        (PLAIN[:-8], "row 3 has 2 cells"),
        (NAMED.replace("mid", "low"), "the state 'low' is blank or listed twice"),
        ("s,a,q\n0,0,1\n0,0,2\n", "row 3: .* listed twice"),
        (NAMED + "Total,6,0,9", "row 5, 'Total', looks like no state"),
        ("\n", "is empty"),
        ("-inf,-inf\n", "no state an action"),
    ],
)
def test_a_bad_table_is_refused_by_name_and_row(read, text, cause):
    with pytest.raises(qloom.QloomError, match=rf"q\.csv.*{cause}"):
        read(text)


TABLES = arrays(
    float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e9, 1e9, width=32)
)


@given(TABLES, st.sampled_from(", \t"))
def test_what_savetxt_writes_reads_back(tmp_path_factory, q, delimiter):
    path = tmp_path_factory.mktemp("table") / "q.txt"
    np.savetxt(path, q, delimiter=delimiter)
    assert np.array_equal(inputs.of_path(path, Reading(), None).q, q)


@given(TABLES, st.integers(2, 32))
def test_a_format_holds_each_best_value_and_reports_its_true_agreement(q, bits):
    fixed = quantise.choose(Policy.of_array("q", q), False, bits, None, lossy=True)
    report, real = fixed.report(), fixed.q_format.values(fixed.codes)
    assert np.abs(real.max(axis=1) - q.max(axis=1)).max() <= report["step"] / 2
    assert np.abs(fixed.codes).max() < 2 ** (bits - 1)
    assert report["agreement"] == np.mean(real.argmax(axis=1) == q.argmax(axis=1))


@pytest.mark.parametrize("name", ["q.npy", "q.mat"])
def test_an_array_may_have_any_number_of_axes_before_the_actions(cli, name):
    q = np.random.default_rng(0).normal(size=(3, 4, 2, 5)).astype(np.float32)
    np.save(name, np.asfortranarray(q)) if name == "q.npy" else io.savemat(name, {"Q": q, "n": 1})
    assert cli("export", name, "--out", "bundle")[0] == 0
    states = np.moveaxis(np.indices(q.shape[:-1]), 0, -1)
    assert np.array_equal(qloom.load("bundle").act(states), q.argmax(axis=-1))


class Frame:
    index, columns = ("a", "b"), ("y", "x")

    def __array__(self, dtype=None, copy=None):
        return np.eye(2)


def test_a_dict_may_have_any_keys_and_rows(tmp_path):
    for n, (table, asked, best) in enumerate(
        [
            (
                {(14, 2, True): np.array([0, 1.0]), (20, 1, False): [1, 0]},
                [(20, 1, 0), (14, 2, 1)],
                [0, 1],
            ),
            (
                {"cold": {"heat": 1, "wait": 0}, "hot": {"wait": -5}},
                ["hot", "cold"],
                ["wait", "heat"],
            ),
            ({("a", 0.5): {True: 1, False: 0}, 3: {False: 0}}, [3, ("a", 0.5)], [False, True]),
            ({0.5: {(0, 1): 2, (1, 0): 1}}, [0.5], [(0, 1)]),
            (Frame(), ["b", "a"], ["x", "y"]),
            (np.ma.masked_equal([[9, 1, 2]], 9), [0], [2]),
            ({10: [0, 1], 500: [2, 1, 3]}, [500, 10], [2, 1]),
        ]
    ):
        qloom.export(table, tmp_path / str(n))
        assert qloom.load(tmp_path / str(n)).act(asked).tolist() == best


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.array([[1, np.nan]]), "state 0, action 1 has the value nan"),
        (np.array([[np.inf, 0]]), "has the value inf"),
        (np.zeros(4), "one axis or more for the state"),
        (np.zeros((2, 300)), "256 actions"),
        (np.array([{0: [1]}]), "pickled"),
    ],
)
def test_a_bad_array_is_refused_in_one_line(cli, table, cause):
    np.save("q.npy", table)
    status, _, err = cli("export", "q.npy", "--out", "bundle")
    assert (status, err.count("\n"), "q.npy" in err, Path("bundle").exists()) == (2, 1, True, False)
    assert cause in err


def test_a_cut_array_is_refused(cli):
    np.save("q.npy", np.ones((50, 4)))
    Path("q.npy").write_bytes(Path("q.npy").read_bytes()[:-9])
    assert "q.npy is cut short" in cli("export", "q.npy", "--out", "bundle")[2]


def test_labels_are_refused_where_they_would_be_read_as_values(tmp_path):
    np.save(tmp_path / "q.npy", [[0, 1, 2], *np.eye(3)])
    for source in tmp_path / "q.npy", np.load(tmp_path / "q.npy"), "jamming":
        with pytest.raises(qloom.QloomError, match="only a Q-table in a CSV takes labels"):
            qloom.export(source, tmp_path / "b", labels="top")
    assert not (tmp_path / "b").exists()
    (tmp_path / "q.csv").write_text("0,1,2\n1,0,0\n0,0,1\n")
    qloom.export(tmp_path / "q.csv", tmp_path / "b", labels="top")
    assert qloom.load(tmp_path / "b").act([0, 1]).tolist() == [0, 2]

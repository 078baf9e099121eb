import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qloom
from qloom.mdp.files import columns, options
from qloom.mdp.files.numbers import Numbers

DATA = Path(__file__).parents[3] / "shared/data"
HEAD = "state,action,next_state,probability,reward,terminated"
BODY = """\
low,wait,low,1,0.5,false
low,work,high,0.75,-1,false
low,work,low,0.25,-1,false
high,wait,low,1,2,false
high,sell,sold,1,1250.5,true
"""
CLEAN = f"{HEAD}\n{BODY}"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def solve(tmp_path):
    def run(text, name="problem.csv", **keywords):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return qloom.solve(tmp_path / name, gamma=0.5, **keywords)

    return run


def test_names_missing_actions_and_a_state_with_none(solve):
    found = solve(CLEAN)
    assert (found.states.names, found.actions.names) == (
        ("high", "low", "sold"),
        ("sell", "wait", "work"),
    )
    assert found.policy.tolist() == ["sell", "work", None]
    low = (-1 + 0.375 * 1250.5) / 0.875
    assert found.values == pytest.approx([1250.5, low, 0])
    assert found.optimal_value == pytest.approx((1250.5 + low) / 2)
    assert solve(CLEAN, start="LOW").optimal_value == pytest.approx(low)


SAVED = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1250,5", "1.250,50"),
    "quoted thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "titles and blank rows": "My state, and its action\n,,,,,\n\n"
    + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "sep=": "sep=;\n" + EUROPEAN,
    "letter case": CLEAN.replace(HEAD, HEAD.upper())
    .replace("low,work,low", "Low,Work,LOW")
    .replace("true", "TRUE"),
    "other forms of a name": CLEAN.replace("wait,low", "wait,\uff4cow."),
    "aliases": "From, Action, s', Prob (0-1), R, Done\n" + BODY,
    "another name for the end": CLEAN.replace("terminated", "next_is_terminal"),
    "padding": CLEAN.replace(",", " , "),
    "percent and fractions": CLEAN.replace("0.75", "75%")
    .replace("0.25", "1/4")
    .replace("-1", "−1"),
    "other columns": "".join(f"{n or ''},{row},note\n" for n, row in enumerate(CLEAN.split())),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "false left blank": CLEAN.replace(",false", ""),
    "no state after the end": CLEAN + "high,sell,,0,0,true\n",
    "repeated outcomes": CLEAN.replace(
        "low,work,high,0.75", "low,work,high,0.5,-1,no\nlow,work,high,0.25"
    ),
    "two files joined": CLEAN.replace("high,wait", f"# the second part\n{HEAD}\nhigh,wait"),
    "rows in another order": "\n".join([HEAD, *reversed(BODY.split())]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(solve, way):
    clean, found = solve(CLEAN), solve(SAVED[way])
    assert (found.states, found.actions) == (clean.states, clean.actions)
    assert np.array_equal(found.q, clean.q)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(",0.5", ",nan"), "row 2: .* not a finite number"),
        (CLEAN.replace("0.25", "-0.25"), "row 4: .*state low, action work has a negative"),
        (CLEAN.replace("0.25", "0.2"), "row 3: .* sum to 0.95"),
        (CLEAN.replace(",2,", ",two,"), "row 5: the reward 'two' is no number"),
        (CLEAN.replace(",2,", ",,"), "row 5: the reward '' is no number"),
        (CLEAN.replace("high,wait", ",wait"), "row 5: the state '' is missing"),
        (CLEAN.replace("true", "maybe"), "row 6: .* neither true nor false"),
        (CLEAN.replace("0.5", "0,5"), "row 2 has 7 cells and the header 6"),
        (CLEAN[:-15], "row 6 has 3 cells .* cut short"),
        (CLEAN.replace("reward", "cost"), "no column reward"),
        (CLEAN.replace("terminated", "r"), "could both be the column reward"),
        (CLEAN.replace("terminated", "last"), "the column 'last' holds true and false"),
        (CLEAN.replace("false", '"false', 1), "check the quotes"),
        (CLEAN + "#low,sell,low,1,50,false", "row 7: .* may be commented out"),
        (HEAD, "no rows"),
        ("", "no column state"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("s;a;to;p;r\n0;0;0;1;1.500\n", "row 2: .* give --decimal point or comma"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_row(solve, text, cause):
    with pytest.raises(qloom.QloomError, match=rf"problem\.csv.*{cause}"):
        solve(text)


def test_an_ambiguous_number_follows_the_option_or_the_other_cells(solve):
    text = "s;a;to;p;r\n0;0;0;1;1.500\n"
    found = [
        solve(text, decimal="point"),
        solve(text, decimal="comma"),
        solve(text + "0;1;0;1;0,5"),
    ]
    assert [one.q[0, 0] for one in found] == [3, 3000, 3000]


def test_numbers_keep_their_places_and_rounding_is_normalised(solve):
    found = solve(
        "s,a,to,p,r\n" + "".join(f"1,2,{to},0.33,{to}\n" for to in (1, 2, 4)) + "2,1,2,1,0\n"
    )
    assert (found.states.names, found.policy.tolist()) == (range(1, 5), [2, 1, None, None])
    assert found.values[0] == pytest.approx(7 / 3 / (1 - 0.5 / 3))


@pytest.mark.parametrize(
    ("one", "other"), [("100000", "1e+05"), ("0.5", "0.50"), ("(0, 1)", "(0,1)")]
)
def test_two_spellings_of_a_number_are_one_state(solve, one, other):
    assert solve(f"s;a;to;p;r\n{one};go;{other};1;1\n").values.tolist() == [2]


@pytest.mark.parametrize(
    ("name", "marked", "cause"),
    [
        ("nwe", False, "row 3: .*'nwe' has no rows of its own; write 'new'"),
        ("brokn", False, "write 'broken'"),
        ("scrapped", True, "row 3: .*'scrapped' has no rows of its own; give it some"),
        ("scrapped", False, None),
        ("broken2", False, None),
        ("brokenB", False, None),
        ("unbroken", False, None),
        ("few", False, None),
    ],
)
def test_a_next_state_with_no_rows_is_an_end_unless_it_looks_like_a_slip(
    solve, name, marked, cause
):
    text = f"s,a,to,p,r,done\nnew,run,broken,1,1,0\nbroken,mend,{name},1,0,0\n"
    text += f"new,sell,new,1,0,{marked}\n"
    if cause:
        with pytest.raises(qloom.QloomError, match=cause):
            solve(text)
    else:
        assert None in solve(text).policy


def test_names_that_differ_in_case_stay_apart_if_each_has_its_own_rows(solve):
    assert solve("s,a,to,p,r\nb,go,B,1,1\nB,go,B,1,2\n").values.tolist() == [4, 3]


def test_a_file_past_a_limit_is_refused(solve, monkeypatch):
    with pytest.raises(qloom.QloomError, match="5,000 actions"):
        solve("s,a,to,p,r\n" + "".join(f"0,{action},0,1,0\n" for action in range(5000)))
    monkeypatch.setattr(columns, "MAX_ROWS", 4)
    with pytest.raises(qloom.QloomError, match="over 4 rows"):
        solve(CLEAN)
    monkeypatch.setattr(options, "MAX_BYTES", 100)
    with pytest.raises(qloom.QloomError, match="at most 100"):
        solve(CLEAN)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_any_number_reads_back_under_either_decimal_mark(values, comma):
    cells = [repr(value).replace(".", ".,"[comma]) for value in [*values, 0.5]]
    assert Numbers([cells], ";", None).read(cells).tolist() == [*values, 0.5]


@given(st.integers(0, 99), st.sampled_from(",;\t"), st.permutations(range(6)))
def test_any_problem_reads_back_from_any_order_of_columns(
    tmp_path_factory, random_mdp, seed, delimiter, order
):
    mdp, path = random_mdp(seed, states=60), tmp_path_factory.mktemp("mdp") / "any.csv"
    table = [
        *divmod(mdp.pair, mdp.actions),
        mdp.next_state,
        mdp.probability,
        mdp.reward,
        mdp.terminated,
    ]
    with path.open("w", newline="") as file:
        rows = zip(*([HEAD.split(",")[at], *table[at].tolist()] for at in order), strict=True)
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert qloom.solve(path, 0.9).q == pytest.approx(qloom.solve(mdp).q)


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_a_file_with_no_end_trains_at_any_scale_and_reports_its_labels(cli, scale):
    rows = [
        ("<b>a", "stay", "<b>a", 1),
        ("<b>a", "go", "b", 0),
        ("b", "stay", "b", 2),
        ("b", "go", "b", 0),
    ]
    Path("p.csv").write_text(
        "s,a,to,r,p\n" + "".join(f"{s},{a},{t},{r * scale},1\n" for s, a, t, r in rows)
    )
    report = cli("train", "p.csv", "--out", "run", "--json")[1]
    assert (report["policy"], report["near_optimal"]) == (["go", "stay"], True)
    assert np.array_equal(qloom.train(**report["settings"]).q, np.load("run/q.npy"))
    assert "&lt;b&gt;a" in Path("run/report.html").read_text("utf-8")
    assert "<b>a      go" in cli("solve", "p.csv")[1]


@pytest.mark.skipif(not DATA.is_dir(), reason="the public files are not here")
@pytest.mark.parametrize(
    ("name", "ends"),
    [("riverswim", (1530.964, 9875.275)), ("machine_replacement", (-5.338, -5.175))],
)
def test_public_files_solve_to_their_known_values_and_train_by_default(name, ends):
    path = DATA / f"{name}.csv"
    assert qloom.solve(path, 0.9).values[[0, -1]] == pytest.approx(ends, abs=1e-3)
    assert qloom.train(path).near_optimal
    assert qloom.train(path, gamma=0.9).near_optimal

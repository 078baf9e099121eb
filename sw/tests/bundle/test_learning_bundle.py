"""Bundles that hold the online learner."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import qloom
from qloom.bundle import checking
from qloom.bundle.table.learning import LearningGolden
from qloom.hw import tools
from qloom_model.rules import RULES

PLANT = Path(__file__).parents[4] / "shared/plant"
COLD = "export", "--learn", "--states", 32, "--actions", 4, "--out", "b"
REFERENCE = {"learn": True, "states": 32, "actions": 4, "reward_range": (-8, 0)}


def test_a_cold_start_has_the_reference_format_and_says_how_fast_it_is(cli):
    status, text, _ = cli(*COLD, "--reward-range=-8:0")
    assert (status, "32 states × 4 actions, 16 bits" in text, "γ = 0.9375" in text) == (
        0,
        True,
        True,
    )
    report = cli(*COLD, "--reward-range=-8:0", "--force", "--json")[1]
    assert report["q_format"] == {"bits": 16, "fraction_bits": 8}
    assert (report["bus"], report["latency_clocks"], report["step_clocks"]) == ("axi-lite", 1, 2)
    assert qloom.verify("b", ["icarus"])["faults"] == []
    assert qloom.load("b").act([0, 31]).tolist() == [0, 0]


def test_a_cold_start_finds_the_best_action_even_if_every_action_pays(tmp_path):
    qloom.export(
        out=tmp_path / "b", learn=True, states=1, actions=4, reward_range=(0, 1), epsilon=0
    )
    manifest = checking.whole(tmp_path / "b")
    golden = LearningGolden.read(tmp_path / "b", manifest)
    model = golden.learner.model(golden.table.codes)
    codes = manifest.q_format.codes(np.array([0.2, 0.4, 0.9, 0.6])).tolist()
    for _ in range(2000):
        model.step(0, codes[model.beat.action], False, False)
    assert model.greedy.tolist() == [2]


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_verifies_and_lints_with_no_bus(tmp_path, rule):
    qloom.export(out=tmp_path / "b", rule=rule, bus="none", **REFERENCE)
    assert qloom.verify(tmp_path / "b", ["icarus"])["faults"] == []
    lint = ["--lint-only", "-Wall", "--top-module", "qloom_top", "-F", "qloom.f"]
    assert "Warning" not in tools.require(tools.VERILATOR).run(lint, tmp_path / "b")
    assert "s_axi_" not in (tmp_path / "b/rtl/qloom_top.v").read_text()


@pytest.mark.parametrize("bus", ["none", "axi-lite"])
def test_acting_on_the_rtl_neither_explores_nor_learns(tmp_path, bus):
    q = 1 + np.random.default_rng(0).random((5, 3)) / 100
    qloom.export(
        q, tmp_path / "b", learn=True, reward_range=(0, 1), epsilon=1, alpha=1, gamma=0, bus=bus
    )
    policy, states = qloom.load(tmp_path / "b", "rtl"), np.arange(500) % 5
    for _ in range(2):
        assert np.array_equal(policy.act(states), q.argmax(axis=1)[states])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (".ALPHA(4096)", ".ALPHA(2048)"),
        (".GAMMA(61440)", ".GAMMA(57344)"),
        (".EPSILON(1024)", ".EPSILON(0)"),
        (".ON_POLICY(0)", ".ON_POLICY(1)"),
        (".freeze(freeze)", ".freeze(1'b0)"),
        (".STATES(30)", ".STATES(31)"),
    ],
)
def test_the_bench_notices_another_learner(tmp_path, right, wrong):
    qloom.export(out=tmp_path / "b", bus="none", **REFERENCE | {"states": 30})
    manifest, top = checking.whole(tmp_path / "b"), tmp_path / "b/rtl/qloom_top.v"
    assert right in top.read_text()
    top.write_text(top.read_text().replace(right, wrong))
    manifest.write(tmp_path / "b")
    (fault,) = qloom.verify(tmp_path / "b", ["icarus"])["faults"]
    assert fault.startswith("on icarus, beat")


@pytest.mark.skipif(not PLANT.is_dir(), reason="the sample plant is not here")
def test_a_bench_written_for_the_stream_words_runs_unchanged_and_its_cost_falls(tmp_path):
    qloom.export(out=tmp_path / "dvfs", name="dvfs", **REFERENCE)
    sources = [shutil.copy(PLANT / name, tmp_path) for name in ("dvfs_tb.v", "dvfs_plant.v")]
    icarus = tools.require(tools.ICARUS)
    options = "-g2012", "-s", "tb", "-Ptb.STEPS=60000"
    icarus.run([*options, *sources, *tmp_path.glob("dvfs/rtl/*.v")], tmp_path)
    costs, timing = tools.run("vvp", ["vvp", "a.out"], tmp_path, icarus.environment()).split("|")
    assert float(costs.split()[-1]) < 15 < float(costs.split()[0])
    assert "2.0 clocks/step, latency 1, resets asked 0" in timing


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "there is no INPUT"),
        ("--states 4 --actions 2", "start from nothing with --learn"),
        ("--learn --states 4 --reward-range=0:1", "--actions"),
        ("--learn --states 4 --actions 2", "as in --reward-range="),
        ("--learn --states 4 --actions 2 --reward-range=0:0", "the lowest and the highest"),
        ("--learn --states 4 --actions 2 --reward-range -1:0 --epsilon 1e-6", "rounds to 0"),
        ("--learn --states 4 --actions 2 --reward-range -1:0 --gamma 0.999999", "rounds to 0"),
        ("--learn --states 4 --actions 2 --reward-range=0:1 --target-period 9", "no target table"),
        (
            "--learn --states 5 --actions 128 --reward-range=0:1 --rule double --part up5k",
            "give fewer actions",
        ),
        ("--learn --states 0 --actions 2", "from 1 to"),
        ("--learn --states 70000 --actions 2 --reward-range=0:1", "1 to 65,536"),
        ("--learn --states 4000000 --actions 200 --reward-range=0:1", "a bundle holds"),
        ("--learn --states 4 --actions 2 --reward-range=0:1 --alpha 0", "alpha"),
        ("--learn --states 4 --actions 2 --reward-range=0:1 --argmax", "no option 'argmax'"),
        ("--learn --states 4 --actions 2 --reward-range=0:1 --run 0", "no option 'run'"),
        ("--learn --states 4 --actions 2 --reward-range=0:1 --start 1", "no option 'start'"),
        ("--learn --states 4 --actions 2 --reward-range=-8:0 --q-bits 8", "--q-bits 9 would do"),
        (
            "--learn --states 4 --actions 2 --reward-range=-80:0 --q-bits 16 --fraction-bits 8",
            "may add up to 1280; give at most --fraction-bits 4",
        ),
        ("--learn --states 4 --actions 2 --reward-range=-1e9:0.01", "even 32 bits are too few"),
        ("--learn --states 8192 --actions 8 --reward-range=0:1 --part up5k", "states would fit"),
    ],
)
def test_a_bad_cold_start_is_refused_before_anything_is_written(cli, words, cause):
    status, _, err = cli("export", *words.split(), "--out", "b")
    assert (status, cause in err, list(Path().iterdir())) == (2, True, []), err


@pytest.mark.parametrize("table", [None, np.zeros((4, 2))])
@pytest.mark.parametrize(
    ("rewards", "gamma"), [((-1000, 1), 0.9999), ((-100_000, 1), 0.99), ((-1000, 0.01), 0.99)]
)
def test_the_default_format_resolves_the_smaller_reward_too(tmp_path, table, rewards, gamma):
    size = {"states": 4, "actions": 2} if table is None else {}
    report = qloom.export(
        table, tmp_path / "b", learn=True, reward_range=rewards, gamma=gamma, **size
    )
    assert report.step <= rewards[1] / 16
    assert report.format_range >= -0.9 * rewards[0] / (1 - gamma)


def test_the_target_period_is_the_options_or_the_runs_and_covers_every_state(tmp_path):
    run = qloom.train("jamming", rule="target", target_period=77, updates=1000)
    for given, period in (None, 77), (500, 500), (2, len(run.q)):
        qloom.export(run, tmp_path / "b", learn=True, target_period=given, force=True)
        assert f".TARGET_PERIOD({period})" in (tmp_path / "b/rtl/qloom_top.v").read_text()
    assert qloom.verify(tmp_path / "b", ["icarus"])["faults"] == []


def test_the_readme_names_every_port(tmp_path):
    for bus in "none", "axi-lite":
        qloom.export(out=tmp_path / bus, bus=bus, **REFERENCE)
        ports = re.findall(
            r"(?m)^ +(?:in|out)put .* (\w+),?$", (tmp_path / bus / "rtl/qloom_top.v").read_text()
        )
        own = {port for port in ports if not re.match(r"s_axi_|.*t(valid|ready)", port)}
        readme = (tmp_path / bus / "README.md").read_text("utf-8")
        assert len(own) > 5
        assert [port for port in own if f"`{port}`" not in readme] == []

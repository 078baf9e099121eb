"""The bench from a user's folder: their tests, their components and their wrapper."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from qloom_tb.__main__ import main

ROOT = Path(__file__).parents[2]
OWN = "--module", "my_tests", "--top", "my_top", "--sources", "my_top.v"


@pytest.fixture
def sim(tmp_path, monkeypatch, capsys):
    """Runs in a copy of the example, on Icarus, and gives the status and all that is printed."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/extend", tmp_path / "my tests"))
    return lambda *words: (main(["--sim", "icarus", *words]), "".join(capsys.readouterr()))


def edit(name, right, wrong):
    assert right in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(right, wrong))


def test_the_example_is_short_and_passes_through_make(sim):
    assert len(Path("my_tests.py").read_text().splitlines()) < 40
    given = f"MODULE={Path.cwd()}/my_tests.py", "TOP=my_top", f"SOURCES={Path.cwd()}/my_top.v"
    printed = subprocess.check_output(
        ["make", "-sC", ROOT, "sim", *given, "PARAMS=STATES=5"], text=True
    )
    assert re.search(r"PASS my_top-5: .* 400 table writes, 1 read-backs", printed)
    assert "Cover point mine.reward: 2 of 2 bins" in printed


def test_a_wrong_predictor_fails_and_its_line_replays_it(sim):
    edit("my_tests.py", "super().observe(seen)", "super().observe(seen._replace(reward=0))")
    status, printed = sim(*OWN)
    assert (status, "FAIL Greedy" in printed, "first difference" in printed) == (1, True, True)
    (line,) = re.findall("Replay: (.*)", printed)
    again = subprocess.run(shlex.split(line), capture_output=True, text=True).stdout
    assert re.findall("FAIL G.*", again) == re.findall("FAIL G.*", printed)
    assert next(Path("build").rglob("dump.fst")).stat().st_size > 1000


def test_a_fault_in_the_wrapper_is_seen_and_its_edit_is_built(sim):
    edit("my_top.v", "module my_top", "/*\nmodule for my board */ module my_top")
    assert sim(*OWN)[0] == 0
    edit("my_top.v", ".s_axi_wdata(ctl_wdata)", ".s_axi_wdata(ctl_wdata & ~32'h10000)")
    assert sim(*OWN)[0] == 1


def test_qloom_s_own_tests_run_on_a_wrapper_with_the_usual_names(sim):
    for own, usual in (
        ("ctl_", "s_axi_"),
        ("clk, rst_n", "aclk, aresetn"),
        ("(clk)", "(aclk)"),
        ("(rst_n)", "(aresetn)"),
    ):
        edit("my_top.v", own, usual)
    assert sim(*OWN[2:], "--test", "SelfLoops")[0] == 0
    assert "is passive" in sim(*OWN[2:], "--test", "OutsideEnvironment")[1]
    assert "has no clk; give the test a Wiring" in sim(*OWN)[1]


def test_components_are_overridden_and_an_agent_is_passive(sim):
    Path("more.py").write_text("""
import pyuvm
from qloom_tb.agents.bus import BusAgent, BusMonitor
from qloom_tb.core.env import CoreEnv
from qloom_tb.tests import learning

class Watcher(BusMonitor):
    def report_phase(self):
        self.logger.info("Compared %d %s", self.advances, self.get_parent().get_name())

class Env(CoreEnv):
    def build_phase(self):
        super().build_phase()
        pyuvm.ConfigDB().set(self, "spy", "is_active", pyuvm.uvm_active_passive_enum.UVM_PASSIVE)
        self.spy = BusAgent.create("spy", self)

    def check_phase(self):
        assert not hasattr(self.spy, "driver")

@pyuvm.test()
class Watched(learning.Frozen):
    def build_phase(self):
        pyuvm.uvm_factory().set_type_override_by_type(BusMonitor, Watcher)
        pyuvm.uvm_factory().set_type_override_by_type(CoreEnv, Env)
        super().build_phase()

@pyuvm.test()
class Logged(learning.Frozen):
    def check_phase(self):
        self.env.logger.error("my own check")
""")
    small = "--module", "more.py", "--params", "STATES=2, ACTIONS=2 SLOTS=2"
    status, printed = sim(*small, "--test", "watched")
    assert status == 0
    assert (
        len({*re.findall(r"(\d+) (?:bus|spy)", printed)})
        == 1
        < printed.count(" spy") + printed.count(" bus")
    )
    assert "an error was logged: my own check" in sim(*small, "--test", "logged")[1]
    assert sim(*small, "--test", "list")[1] == "Watched\nLogged\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--module absent", "no file .*absent.py"),
        ("--module my_top.v", "no file"),
        ("--module my_tests --test Other", "no test 'Other'; choose from Greedy"),
        ("--top absent", "no module 'absent'"),
        ("--sources my_top.v", "give its module as TOP"),
        ("--test SelfLoop", "perhaps you mean SelfLoops"),
        ("--top my_top --sources absent.v", "no file"),
        ("--top my_top --sources my_top.v --params SLOTS=3", "no parameter SLOTS"),
        ("--module my_tests --test core", "would not use MODULE"),
        ("--params STATES=2,STATES=3", "STATES twice"),
        ("--params STATES", "NAME=VALUE"),
        ("--params STATES=x", "whole number"),
        ("--params STATES=0", "1 to 65,536 states"),
        ("--params LANES=2 --test BadObservations", "needs the streams"),
    ],
)
def test_a_bad_request_gets_one_line(sim, words, cause):
    status, printed = sim(*words.split())
    assert (status, printed.count("\n")) == (2, 1)
    assert re.search(cause, printed)


MISTAKES = {
    "await self.smoke(); self.read_back()": r"mine.py:\d+: .*read_back. was never awaited",
    "self.smoke(); await self.run(5)": "smoke' was never awaited",
    "await self.smoke(); cocotb.log.error('odd')": "an error was logged: odd",
    "await self.smoke(); pyuvm.uvm_root().logger.error('odd')": "an error was logged: odd",
    "await self.smoke(); cocotb.top._log.error('odd')": "an error was logged: odd",
    "await self.smoke(); await self.begin(99)": "ended in mid-run",
    "{}['gamma']": r"KeyError: 'gamma', at .*mine.py:\d+",
    "assert self.size.states == 0": r"AssertionError, at .*mine.py:\d+",
}


def test_a_mistake_in_a_sequence_fails_and_is_named(sim):
    lines = ["import cocotb, pyuvm", "from my_tests import CoreTest, HostSequence"]
    for number, body in enumerate(MISTAKES):
        lines += ["@pyuvm.test()", f"class T{number}(CoreTest):", " class Sequence(HostSequence):"]
        lines += [f"  async def body(self): {body}"]
    Path("mine.py").write_text("\n".join(lines))
    status, printed = sim("--module", "mine.py", "--params", "STATES=2 ACTIONS=2 SLOTS=2")
    assert status == 1
    for number, cause in enumerate(MISTAKES.values()):
        assert re.search(f"FAIL T{number} .*{cause}", printed), printed


def test_the_examples_of_a_plant_and_of_a_network_pass(sim):
    assert sim("--module", "my_plant.py", "--params", "STATES=4 ACTIONS=2 SLOTS=2")[0] == 0
    engine = "--module", "my_network.py", "--top", "qloom_engine", "--params", "ROWS=2 COLUMNS=2"
    assert "compared 30 results, 1 read-backs" in sim(*engine)[1]
    edit("my_network.py", "self.run(", "self.offer(")  # and it still waits for the results
    assert "compared 30 results\n" in sim(*engine)[1]
    assert "change TOP" in sim(*engine[:2])[1]


def test_a_block_test_must_predict_every_output(sim):
    block = "--module", "my_block.py", "--top", "qloom_saturate"
    assert sim(*block)[0] == 0
    edit("my_block.py", ', "saturated_o": value != exact', "")
    assert "predict never gave saturated_o" in sim(*block)[1]


def test_a_source_replaces_qloom_s_by_its_name_and_its_errors_name_it(sim):
    text = (ROOT / "rtl/common/qloom_lfsr.v").read_text().replace("[28+:32]", "[27+:32]")
    for name, change, said in [
        ("qloom_lfsr.v", "module", "first difference"),
        ("bug.v", "module", "name it qloom_lfsr.v"),
        ("qloom_lfsr.v", "oops module", f"{Path.cwd()}/qloom_lfsr.v:"),
    ]:
        Path(name).write_text(text.replace("endmodule", change.replace("module", "endmodule")))
        status, printed = sim("--test", "lfsr", "--sources", name)
        assert (status > 0, said in printed) == (True, True), printed


def test_a_module_that_cannot_be_imported_fails_and_says_why(sim):
    edit("my_tests.py", "import pyuvm", "import pyuvm, absent")
    status, printed = sim(*OWN)
    assert (status, "No module named 'absent'" in printed) == (1, True)

"""The bench passes only if every test ran, on all that it was given, and nothing objected."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from qloom.hw import design, tools
from qloom_tb.__main__ import main

ROOT = Path(__file__).parents[2]
SIMULATORS = "icarus", "verilator"
TOP = """
module mine #(parameter DEPTH = 2, parameter SPARE = 0) (input wire [3:0] fault);
  localparam FIXED = 1;
  reg [7:0] memory [FIXED:DEPTH];
  always @(fault) begin
    if (fault == 1) $error("overflow");
    if (fault == 2) $fatal(1, "hopeless");
    if (fault == 3) assert (0);
    if (fault == 4) $stop;
    if (fault == 5) $finish;
    if (fault == 6) $readmemh("absent.hex", memory);
    if (fault == 7) begin $write("no new line"); $error("hidden"); end
    if (fault == 8) $warning("harmless");
  end
  final if (fault == 9) $error("left over");
  if (DEPTH == 13) begin : g_check
    $error("unlucky");
  end
endmodule
"""
HEAD = """
import cocotb, pyuvm
from cocotb.triggers import Timer

@cocotb.test()
async def good(dut):
    dut.fault.value = 0
    await Timer(1, "ns")
"""


@pytest.fixture
def sim(tmp_path, monkeypatch, capsys):
    """Runs `good` and some more tests on `mine`, and gives the status and all that is printed."""
    monkeypatch.chdir(tmp_path)
    Path("mine.sv").write_text(TOP)

    def run(tests, *words):
        if tests is not None:
            Path("checks.py").write_text(HEAD + tests)
            words = "--module", "checks.py", "--top", "mine", "--sources", "mine.sv", *words
        return main(["--sim", "icarus", *words]), "".join(capsys.readouterr())

    return run


def failed(printed):
    return re.findall(r"FAIL (\S+) on", printed)


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (1, "/mine.sv:6: .*overflow"),
        (2, "hopeless"),
        (3, "mine.sv:8"),
        (4, ""),
        (5, ""),
        (6, "readmem"),
        (7, "hidden"),
        (8, None),
        (9, "left over"),
    ],
)
def test_an_error_in_the_design_fails_the_test_that_met_it(sim, simulator, fault, cause):
    test = f"@cocotb.test()\nasync def bad(dut): dut.fault.value = {fault}; await Timer(5, 'ns')"
    test += "; await Timer(5, 'ns')"
    status, printed = sim(test, "--sim", simulator)
    assert (status, failed(printed)) == ((0, []) if cause is None else (1, ["bad"])), printed
    assert re.search(cause or "", printed)


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("DEPTH=13", "unlucky"),
        ("DEPTH=deep", "mine.DEPTH|mine.sv:2"),
        ("FIXED=0", "FIXED"),
        ("SPARE=1", "never uses"),
    ],
)
def test_a_parameter_that_is_wrong_or_has_no_effect_is_refused(sim, simulator, given, cause):
    status, printed = sim("", "--sim", simulator, "--params", given)
    assert (status, printed.count("\n")) == (2, 1), printed
    assert re.search(cause, printed)


def test_icarus_12_is_not_trusted_with_a_users_sources(sim, monkeypatch):
    Path("iverilog").write_text("#!/bin/sh\necho Icarus Verilog version 12.0\n")
    Path("iverilog").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(tools, "require", tools.require.__wrapped__)
    assert "unlucky" in sim("", "--params", "DEPTH=13")[1]


WAYS = """
import helper
from helper import imported
from cocotb import test as check
from cocotb.regression import TestFactory

@cocotb.test
async def bare(dut): assert False

@check()
async def renamed(dut): assert False

@cocotb.parametrize(width=[1, 2.5])
async def varied(dut, width): assert width == 1

for passes in False, True:
    @pyuvm.test()
    class Looped(pyuvm.uvm_test):
        ok = passes
        async def run_phase(self):
            self.raise_objection()
            assert self.ok
            self.drop_objection()

def make():
    @cocotb.test(name="inner")
    async def unbound(dut): assert False
make()
helper.make()

async def product(dut, size): assert False
factory = TestFactory(product)
factory.add_option("size", [1])
factory.generate_tests()

@cocotb.test()
async def twice(dut): assert False
@cocotb.test()
async def twice(dut): pass

@cocotb.test()
async def logged(dut): cocotb.log.error("odd")

@cocotb.test()
async def lost(dut): product(dut, 1)

@pyuvm.test()
class NoObjection(pyuvm.uvm_test):
    async def run_phase(self):
        await Timer(5, "ns")
        assert False

@cocotb.test(skip=True)
async def later(dut): assert False
"""
HELPER = """
import cocotb

@cocotb.test()
async def imported(dut): assert False

@cocotb.test()
async def not_imported(dut): assert False

def make():
    @cocotb.test(name="helped")
    async def body(dut): assert False
"""


def test_every_way_of_defining_a_test_runs(sim, monkeypatch):
    Path("helper.py").write_text(HELPER)
    monkeypatch.setenv("COCOTB_TEST_FILTER", "good")
    status, printed = sim(WAYS)
    wanted = "bare renamed varied/width=2.5 Looped/1 inner helped product_001 twice/1 logged lost"
    assert (status, {*failed(printed)}) == (1, {*wanted.split(), "NoObjection", "imported"}), (
        printed
    )
    assert "SKIP later" in printed
    assert failed(sim(WAYS, "--test", "looped")[1]) == ["Looped/1"]
    assert sim(WAYS, "--test", "varied/width=1")[0] == 0


def test_a_module_may_read_the_design_as_it_is_imported(sim):
    test = "@cocotb.parametrize(n=range(len(cocotb.top.fault)))\nasync def bit(dut, n): assert n"
    assert failed(sim(test)[1]) == failed(sim(test, "--test", "bit")[1]) == ["bit/n=0"]
    assert sim(test, "--test", "absent")[0] == 1


def test_a_run_in_which_some_module_has_nothing_to_run_fails(sim):
    Path("empty.py").touch()
    status, printed = sim("", "--module", "checks.py empty.py")
    assert (status, "empty.py has no test" in printed) == (1, True)
    status, printed = sim("good.skip = True")
    assert (status, "all were skipped" in printed) == (1, True)


def test_two_modules_of_one_name_are_refused(sim):
    Path("more").mkdir()
    Path("more/checks.py").write_text(HEAD)
    assert "rename one" in sim("", "--module", "checks.py more/checks.py")[1]


@pytest.mark.parametrize("trigger", ["Timer(5, 'ns')", "dut.fault.value_change"])
def test_a_trigger_that_is_not_awaited_is_refused(sim, trigger):
    status, printed = sim(f"@cocotb.test()\nasync def hasty(dut): {trigger}")
    assert (status, f"checks.py:10: {trigger} is never awaited" in printed) == (2, True)


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_source_outside_the_design_is_refused(sim, simulator):
    Path("extra.v").write_text("module extra; endmodule")
    shutil.copy(next(design.RTL.rglob("qloom_lfsr.v")), ".")
    for name in "extra.v", "qloom_lfsr.v":
        status, printed = sim("", "--sim", simulator, "--sources", f"mine.sv {name}")
        assert (status, f"{name} would not be tested" in printed) == (2, True), printed
    inside = "if (DEPTH == 3) begin : g_extra extra u_extra (); end endmodule"
    Path("mine.sv").write_text(TOP.replace("endmodule", inside))
    both = "--sim", simulator, "--sources", "mine.sv extra.v"
    assert (sim("", *both)[0], sim("", *both, "--params", "DEPTH=3")[0]) == (2, 0)


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_module_that_is_defined_twice_is_refused(sim, simulator):
    Path("again.sv").write_text(TOP)
    status, printed = sim("", "--sim", simulator, "--sources", "mine.sv again.sv")
    assert (status, "again.sv:2" in printed) == (2, True), printed


@pytest.mark.parametrize("words", ["sim SOURCE=a.v", "regress SOURCES=a.v"])
def test_make_refuses_a_variable_that_the_target_does_not_use(words, monkeypatch):
    for name in "MAKELEVEL", "MAKEFLAGS":
        monkeypatch.delenv(name, raising=False)
    done = subprocess.run(["make", "-nC", ROOT, *words.split()], capture_output=True, text=True)
    assert (done.returncode, "does not use SOURCE" in done.stderr) == (2, True)


def test_a_run_keeps_the_users_files_in_its_folder(sim):
    assert sim("")[0] == 0
    folder = Path("build/sim/mine-icarus")
    (folder / "signals.gtkw").write_text("mine")
    (folder / "sim.log").write_text("my notes")
    assert sim("")[0] == sim("")[0] == 0
    kept = {path.name: path.read_text() for path in folder.glob("[!.]*")}
    assert kept.keys() == {"signals.gtkw", "sim.log", "sim.log.old", "results.xml"}
    assert (kept["signals.gtkw"], kept["sim.log.old"]) == ("mine", "my notes")

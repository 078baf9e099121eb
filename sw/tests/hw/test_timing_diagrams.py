"""The manual's diagrams and latencies are drawn from the bundles' own Verilog."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

import qloom
from qloom.hw import tools
from qloom.networks.network import Layer, Network
from qloom.networks.spaces import Actions, Observations, Part

PAGE = Path(__file__).parents[3] / "docs/integration.md"
# It offers a beat whenever `more` holds, and holds up the second answer for a clock.
BENCH = """module bench;
  reg aclk = 0, aresetn = 0, held = 0;
  integer clock = 0, sent = 0, seen = 0;
  wire ready, answered;
  wire valid = clock > 9 && ({more}), taking = !(answered && seen == 1 && !held);
  qloom_top top(.aclk(aclk), .aresetn(aresetn), .s_axis_tdata(0), .s_axis_tvalid(valid),
                .s_axis_tready(ready), .m_axis_tvalid(answered), .m_axis_tready(taking){others});
  initial repeat (1600) #1 aclk = !aclk;
  always @(posedge aclk) begin
    {{aresetn, clock}} <= {{clock >= {reset}, clock + 32'd1}};
    if (clock > 8) begin
      $display("%b%b%b%b", valid, ready, answered, taking);
      {{sent, seen}} <= {{sent + (valid && ready), seen + (answered && taking)}};
      held <= held || !taking;
    end
  end
endmodule"""
NO_MASTER = ", .s_axi_awvalid(1'b0), .s_axi_wvalid(1'b0), .s_axi_arvalid(1'b0)"


def simulated(folder, more, others="", reset=0):
    """For each clock: the input's valid and ready, and the output's. `reset` ends at that clock."""
    (folder / "bench.v").write_text(BENCH.format(more=more, others=others, reset=reset))
    icarus = tools.require(tools.ICARUS)
    icarus.run(["-s", "bench", "bench.v", *folder.glob("b/rtl/*.v")], folder)
    printed = tools.run("vvp", ["vvp", "-n", "a.out"], folder, icarus.environment())
    return np.array([list(line) for line in printed.split()], int)


def drawn(clocks, inputs, outputs):
    """A column for each clock, and `~` for a long wait."""
    rows = {}
    for port, names, (valid, ready) in ("s", inputs, clocks.T[:2]), ("m", outputs, clocks.T[2:]):
        beat = np.cumsum(valid & ready) - (valid & ready)
        rows[f"{port}_axis_tvalid"], rows[f"{port}_axis_tready"] = valid, ready
        rows[f"{port}_axis_tdata"] = [
            names[n] if on else "" for n, on in zip(beat, valid, strict=True)
        ]
    runs = [(column, len(list(same))) for column, same in groupby(zip(*rows.values(), strict=True))]
    columns = []
    for at, (column, count) in enumerate(runs):
        columns += [column] * (1 if at in (0, len(runs) - 1) or count > 3 else count)
        columns += [None, column] * (0 < at < len(runs) - 1 and count > 3)
    lines = []
    for row, name in enumerate(rows):
        line, last = f"{name:15}", "" if "tdata" in name else columns[0][row]
        for column in columns:
            line += cell(last, last := column[row]) if column else "~"
        lines.append(line.rstrip())
    return "\n".join(lines)


def cell(last, now):
    if not isinstance(now, str):
        return {(0, 0): "____", (0, 1): "/‾‾‾", (1, 1): "‾‾‾‾", (1, 0): "\\___"}[last, now]
    if not now:
        return ">---" if last else "----"
    return "    " if now == last else f"{'|' if last else '<'}{now:^3}"


def latency(clocks):
    """From the first beat being offered, to the next answer's."""
    return clocks[clocks[:, 0].argmax() :, 2].argmax()


@pytest.mark.parametrize("actions", [2, 64])
def test_a_frozen_table(tmp_path, actions):
    report = qloom.export(np.eye(actions), tmp_path / "b")
    clocks = simulated(tmp_path, "sent < 4")
    assert latency(clocks) == report.latency_clocks == 1
    assert drawn(clocks, ["s0", "s1", "s2", "s3"], ["a0", "a1", "a2", "a3"]) in PAGE.read_text()


@pytest.mark.parametrize("actions", [2, 64])
def test_an_online_learner(tmp_path, actions):
    report = qloom.export(np.eye(actions), tmp_path / "b", learn=True, reward_range=(-1, 1))
    clocks = simulated(tmp_path, "sent < seen && sent < 3", NO_MASTER + ", .s_axis_tid(8'd0)", 7)
    assert latency(clocks) == report.latency_clocks
    assert np.diff(np.flatnonzero(clocks[:, 0]))[-1] == report.step_clocks
    assert drawn(clocks, ["s", "s,r", "s,r"], ["0", "a", "a", "a"]) in PAGE.read_text()


def test_the_engine(tmp_path):
    rng = np.random.default_rng(0)
    layers = (Layer(rng.normal(size=(2, 2)), np.zeros(2)),)
    network = Network("two", Observations((Part((2,)),)), layers, Actions((2,)))
    qloom.export(network, tmp_path / "b", calibrate=rng.normal(size=(99, 2)), multipliers=1)
    clocks = simulated(tmp_path, "sent < 2", NO_MASTER)
    assert drawn(clocks, ["x0", "x1"], ["y0", "y1"]) in PAGE.read_text()

"""An online learner's parameters and images."""

import json
from dataclasses import replace

import numpy as np
import pytest

from qloom.hw import design, tools
from qloom.hw.online import AWKWARD_LEARNERS, Online
from qloom.support.errors import QloomError

LEARNERS = [Online(), Online(bus=True, seed=77), *AWKWARD_LEARNERS]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rule": "dyna"}, "give q, target, double"),
        ({"actions": 129}, "number of actions is 129; give 1 to 128"),
        ({"states": 65536, "actions": 17}, "number of cells"),
        ({"q_bits": 7}, "give 8 to 32"),
        ({"alpha": 1e-6}, "alpha"),
        ({"gamma": float("nan")}, "gamma"),
    ],
)
def test_a_learner_that_cannot_be_built_is_refused(settings, cause):
    with pytest.raises(QloomError, match=cause):
        Online(**settings)


def test_a_table_must_suit_its_learner():
    with pytest.raises(QloomError, match="not 32 by 4"):
        Online().images(np.zeros((4, 32)))
    with pytest.raises(QloomError, match="masked=True"):
        Online(1, 2).images(allowed=[[True, False]])


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_parameters_give_the_learner_back(learner):
    parameters = learner.verilog()
    again = Online.of_verilog(parameters.__getitem__, learner.bus)
    assert (again.verilog(), again.seed, again.rule) == (parameters, learner.seed, learner.rule)


@pytest.mark.parametrize("learner", [replace(AWKWARD_LEARNERS[2], bus=True), Online(rule="target")])
def test_the_memories_are_those_of_the_rtl(learner, tmp_path):
    for name, text in learner.images().items():
        (tmp_path / f"i{name}").write_text(text)
    files = design.copy_sources(tmp_path)
    parameters = learner.verilog() | {"IMAGES": ord("i")}
    design.yosys(tmp_path, files, learner.top, parameters, "proc; flatten; write_json out.json")
    modules = json.loads((tmp_path / "out.json").read_text())["modules"]
    (top,) = (one for one in modules.values() if "top" in one["attributes"])
    found = [(one["size"], one["width"]) for one in top["memories"].values()]
    assert sorted(found) == sorted(learner.memories)


@pytest.mark.parametrize("top", ["qloom_online", "qloom_online_axil"])
def test_the_tops_are_verilog_2005(top, tmp_path):
    tools.require(tools.ICARUS).run(["-g2005", "-s", top, "-o", "out", *design.sources()], tmp_path)
    assert (tmp_path / "out").exists()

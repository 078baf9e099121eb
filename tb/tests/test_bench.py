import pytest

from qloom_tb import launch, plan

VERILATED = [*plan.cases("core"), *plan.cases("engine"), plan.cases("max_tree")[2]]
CASES = [("verilator", case) for case in VERILATED]
CASES += [("icarus", case) for case in plan.cases("all") if case not in plan.cases("engine")]


@pytest.mark.parametrize(
    ("simulator", "case"), CASES, ids=lambda value: getattr(value, "name", value)
)
def test_the_rtl_equals_the_model(simulator, case, tmp_path):
    outcome = launch.run(case, simulator, 2, tmp_path)
    assert not outcome.failures, outcome.log
    assert sum(outcome.compared.values()) > 200

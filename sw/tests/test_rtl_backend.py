import numpy as np
import pytest

import qloom
from qloom.hw.driver import BusError, Driver
from qloom.hw.parameters import Parameters
from qloom.hw.verilated import Verilated
from qloom.tabular import job
from qloom.tabular.formats import QFormat
from qloom.tabular.settings import Settings
from qloom_model.core import Core

RULES = ["q", "target", "double"]


@pytest.fixture(scope="module")
def driver():
    return Driver(Verilated(Parameters()))


def build(mdp, learners, fraction_bits=18, **settings):
    settings = {"alpha": (1, 0.01), "gamma": 0.95, "q_bits": 24, "target_period": 50} | settings
    return job.build(
        mdp,
        [Settings(seed=seed, **settings) for seed in range(learners)],
        QFormat(24, fraction_bits),
    )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("fraction_bits", [1, 18, 21])  # ties, usual, saturating
def test_one_core_runs_new_problems_bit_for_bit(driver, random_mdp, rule, fraction_bits):
    mdp = random_mdp(fraction_bits, states=3 + fraction_bits % 13, actions=7)
    loaded = build(mdp, 32, fraction_bits, rule=rule, updates=5000, step_limit=20)
    model = Core(loaded)
    driver.load(loaded)
    for limit in 1, 777, 5000:
        model.run(limit)
        driver.run(limit)
        assert model.snapshot().difference(driver.snapshot()) is None
    assert (model.snapshot().saturations > 0) == (fraction_bits == 21)


@pytest.mark.parametrize(("rule", "least"), [("q", 0.99), ("double", 0.99), ("target", 0.95)])
def test_learners_fill_the_pipeline(rule, least):
    report = qloom.sweep("jamming", backend="rtl", rule=rule, seeds=32, updates=10_000)
    assert least < report.updates / report.cycles <= 1


def test_rtl_and_model_give_the_same_report_on_a_core_sized_to_the_problem():
    rtl, model = (
        qloom.train("gym:Taxi-v4", backend=backend, rule="target", q_bits=18, episodes=300)
        for backend in ("rtl", "model")
    )
    assert np.array_equal(rtl.q, model.q)
    assert (rtl.curve, rtl.updates) == (model.curve, model.updates)
    assert rtl.cycles > rtl.updates
    assert model.cycles is None


def test_a_job_that_does_not_fit_is_refused(driver, random_mdp):
    with pytest.raises(qloom.QloomError, match="17 states and the core holds 16"):
        driver.load(build(random_mdp(0, states=17), 1, updates=1))


def test_a_refused_access_raises(driver):
    with pytest.raises(BusError, match="refused a read at 0xffc"):
        driver.bus.read(0xFFC, 1)
    with pytest.raises(BusError, match="refused a write"):
        driver.set("rule", 3)

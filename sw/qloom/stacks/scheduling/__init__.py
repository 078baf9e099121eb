"""Which sensors look at which targets, for the most accuracy from the least energy."""

from qloom.stacks.common.interface import Interface
from qloom.stacks.common.stack import Stack
from qloom.stacks.scheduling.settings import METRICS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack(
    "schedule", __name__, "Sensor scheduling", Scenario, Training, Evaluation, Export, METRICS
)
_CALLS = Interface(STACK)
train, evaluate, export = _CALLS.train, _CALLS.evaluate, _CALLS.export

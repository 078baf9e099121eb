"""Which sensors look at which targets, for the most accuracy from the least energy."""

from qloom.stacks.scheduling.settings import METRICS, Evaluation, Handover, Scenario, Training
from qloom.study.stack import Stack

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack(
    "schedule", __name__, "Sensor scheduling", Scenario, Training, Evaluation, Handover, METRICS
)
train, evaluate, export = STACK.train, STACK.evaluate, STACK.export

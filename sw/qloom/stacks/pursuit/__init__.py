"""Four trackers surround a target on a grid, each choosing a sub-goal and then a move."""

from qloom.stacks.pursuit.settings import METRICS, Evaluation, Handover, Scenario, Training
from qloom.study.stack import Stack

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack(
    "pursuit", __name__, "Grid pursuit", Scenario, Training, Evaluation, Handover, METRICS
)
train, evaluate, export = STACK.train, STACK.evaluate, STACK.export

"""Four trackers surround a target on a grid, each choosing a sub-goal and then a move."""

from qloom.stacks.common.stack import Stack
from qloom.stacks.pursuit.settings import METRICS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack("pursuit", __name__, "Grid pursuit", Scenario, Training, Evaluation, Export, METRICS)
train, evaluate, export = STACK.train, STACK.evaluate, STACK.export

"""Four trackers surround a target on a grid, each choosing a sub-goal and then a move."""

from qloom.stacks.common.interface import Interface
from qloom.stacks.common.stack import Stack
from qloom.stacks.pursuit.settings import METRICS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack("pursuit", __name__, "Grid pursuit", Scenario, Training, Evaluation, Export, METRICS)
_CALLS = Interface(STACK)
train, evaluate, export = _CALLS.train, _CALLS.evaluate, _CALLS.export

"""Joint beam selection and power allocation: which targets a radar lights, and how strongly."""

from qloom.stacks.common.interface import Interface
from qloom.stacks.common.stack import Stack
from qloom.stacks.jbspa.settings import METRICS, PRESETS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

_TITLE = "Beam and power allocation"
STACK = Stack("jbspa", __name__, _TITLE, Scenario, Training, Evaluation, Export, METRICS, PRESETS)
_CALLS = Interface(STACK)
train, evaluate, export = _CALLS.train, _CALLS.evaluate, _CALLS.export

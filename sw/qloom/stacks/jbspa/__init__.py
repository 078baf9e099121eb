"""Joint beam selection and power allocation: which targets a radar lights, and how strongly."""

from qloom.stacks.jbspa.settings import METRICS, PRESETS, Evaluation, Handover, Scenario, Training
from qloom.study.stack import Stack

__all__ = ["Scenario", "evaluate", "export", "train"]

_TITLE = "Beam and power allocation"
STACK = Stack("jbspa", __name__, _TITLE, Scenario, Training, Evaluation, Handover, METRICS, PRESETS)
train, evaluate, export = STACK.train, STACK.evaluate, STACK.export

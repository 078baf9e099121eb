"""The base of every test on qloom_engine."""

from qloom_tb.engine.env import EngineEnv
from qloom_tb.top.case import TopTest


class EngineTest(TopTest):
    """Its `Sequence` is an EngineSequence."""

    Env = EngineEnv

"""The base of every test on qloom_core."""

from qloom_tb.core.env import CoreEnv
from qloom_tb.top.case import TopTest


class CoreTest(TopTest):
    """Its `Sequence` is a HostSequence."""

    Env = CoreEnv

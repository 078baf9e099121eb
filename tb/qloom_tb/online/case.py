"""The base of every test on the online learner."""

from qloom_tb.online.env import OnlineEnv
from qloom_tb.top.case import TopTest


class OnlineTest(TopTest):
    """Its `Sequence` is an OnlineSequence.

    No reset clears what the learner has learnt, so each test needs a simulation of its own.
    """

    Env = OnlineEnv
    patience = 3000

"""The environment around qloom_engine."""

from dataclasses import fields

from qloom.hw.engine.size import Engine
from qloom_tb.engine.coverage import EngineCoverage
from qloom_tb.engine.scoreboard import EngineScoreboard
from qloom_tb.top.env import TopEnv


class EngineEnv(TopEnv):
    """The agents, and a scoreboard that sees the ports alone."""

    landmarks = "WEIGHT_BITS", "STEPS", "TILES"

    def build_phase(self) -> None:
        super().build_phase()
        self.size = Engine(*(self.parameter(field.name.upper()) for field in fields(Engine)))
        self.scoreboard = EngineScoreboard.create("scoreboard", self)
        self.coverage = EngineCoverage.create("coverage", self)
        self.scoreboard.size = self.size

    def connect_phase(self) -> None:
        super().connect_phase()
        self.scoreboard.ap.connect(self.coverage.analysis_export)
        self.stream.inputs.ap.connect(self.scoreboard.inputs)
        self.stream.outputs.ap.connect(self.scoreboard.outputs)

"""The environment around qloom_core."""

from typing import Any

from qloom.hw.parameters import Parameters, index_bits
from qloom_tb.agents.items import LATE
from qloom_tb.agents.monitors import (
    CellMonitor,
    ChipActionMonitor,
    ChipObservationMonitor,
    Monitor,
    TableMonitor,
)
from qloom_tb.core.scoreboard import Scoreboard
from qloom_tb.top.env import TopEnv


class CoreEnv(TopEnv):
    """A bus agent, a stream agent, monitors inside the core, and the scoreboard."""

    def build_phase(self) -> None:
        super().build_phase()
        self.size = Parameters.of_verilog(self.parameter)
        self.scoreboard = Scoreboard.create("scoreboard", self)
        self.scoreboard.size = self.size

        self.actions: list[Monitor] = []
        self.observations: list[Monitor] = []
        self.tables: list[Monitor] = []
        for lane in range(self.size.lanes):
            self._watch(lane)

    def _watch(self, number: int) -> None:
        lane = self.dut.g_lane[number].u_lane

        def monitor(kind: type[Monitor], name: str, entity: Any, **facts: Any) -> Monitor:
            made: Monitor = kind.create(f"{name}_{number}", self)
            made.entity, made.reset_n, made.first_slot = (
                entity,
                lane.rst_n,
                number * self.size.slots,
            )
            for fact, value in facts.items():
                setattr(made, fact, value)
            return made

        self.actions.append(monitor(ChipActionMonitor, "actions", lane.u_transfer))
        self.observations.append(monitor(ChipObservationMonitor, "observations", lane.u_transfer))
        rows: dict[str, Any] = {"state_bits": index_bits(self.size.states)}
        if self.size.shared:
            rows["first_slot"] = LATE
            cells, bits = lane.u_agent.g_actors.u_actors.u_cells, index_bits(self.size.actions)
            self.tables.append(monitor(CellMonitor, "cells", cells.u_table, action_bits=bits))
        for name, table in ("A", lane.u_agent.u_tables.u_a), ("B", lane.u_agent.u_tables.u_b):
            self.tables.append(monitor(TableMonitor, f"table_{name}", table, table=name, **rows))

    def connect_phase(self) -> None:
        for monitors, export in [
            (self.actions, self.scoreboard.actions),
            ([self.stream.outputs], self.scoreboard.port_actions),
            (self.observations, self.scoreboard.chip_observations),
            ([self.stream.inputs], self.scoreboard.port_observations),
            (self.tables, self.scoreboard.writes),
        ]:
            for monitor in monitors:
                monitor.ap.connect(export)

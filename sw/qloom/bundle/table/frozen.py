"""A frozen table's bundle: a ROM of each state's answer."""

from typing import Any

import numpy as np

from qloom.bundle.golden import hex_lines
from qloom.bundle.table.golden import TableGolden
from qloom.hw import design
from qloom.hw.parameters import index_bits
from qloom_model import lookup
from qloom_model.arrays import Array

_RANDOM_BEATS = 1000


class FrozenGolden(TableGolden):
    """It holds values only if the manifest says so."""

    @property
    def module(self) -> tuple[str, dict[str, int]]:
        return design.LOOKUP, {
            "STATES": self.manifest.states.count,
            "ACTION_BITS": self._action_bits,
            "VALUE_BITS": self._value_bits,
        }

    def speed(self) -> dict[str, int]:
        return {"latency_clocks": 1}

    def memories(self, states: int) -> list[tuple[int, int]]:
        # Synthesis drops the flag for "no action" if every state has one.
        flag = not self.table.policy.allowed.any(axis=1).all()
        return [(states, self._value_bits + flag + self._action_bits)]

    def facts(self) -> dict[str, Any]:
        states, actions = self.table.codes.shape
        about = f"A frozen policy on a table of {states} states by {actions} actions"
        return super().facts() | {"about": about, "registers": None}

    def images(self) -> dict[str, str]:
        action, none, value = self._answers(np.arange(max(2, self.manifest.states.count)))
        rows = (value << 1 | none) << self._action_bits | action
        text = hex_lines(rows.tolist(), self._value_bits + 1 + self._action_bits)
        return {f"rtl/{self.manifest.name}_policy.hex": text}

    def stimulus(self) -> list[int]:
        """A tour of the states, some that do not exist or both sides of each edge, and then any."""
        rng, states = np.random.default_rng(0), self.manifest.states.count
        tour, more = rng.permutation(states), rng.integers(states, size=_RANDOM_BEATS)
        if sensors := self.manifest.sensors:
            words = sensors.within(tour, rng), sensors.around_edges(rng), sensors.within(more, rng)
            return sensors.packed(np.vstack(words))
        acting = int(self.table.policy.allowed.any(axis=1).argmax())
        missing = [states, *(acting | 1 << bit for bit in range(states.bit_length(), 32))]
        return [*tour.tolist(), *missing, *more.tolist()]

    def responses(self, inputs: list[int]) -> list[int]:
        if sensors := self.manifest.sensors:
            states = sensors.states(sensors.unpacked(inputs))
        else:
            states = np.array(inputs, np.uint64).astype(np.int64) & 0xFFFFFFFF
        action, none, value = self._answers(states)
        return list((value << 32 | none << 31 | action).tolist())

    def _answers(self, states: Array) -> tuple[Array, Array, Array]:
        action, none, value = lookup.lookup(self.table.codes, self.manifest.q_format.bits, states)
        return action, none.astype(np.int64), value * self.manifest.has_values

    @property
    def _action_bits(self) -> int:
        return index_bits(self.manifest.actions.count)

    @property
    def _value_bits(self) -> int:
        return self.manifest.q_format.bits * self.manifest.has_values

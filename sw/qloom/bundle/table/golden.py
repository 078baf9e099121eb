"""What a table's bundle must hold and do, by the golden model."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from qloom.bundle.golden import Golden, image
from qloom.bundle.table.manifest import TableManifest
from qloom.bundle.table.policy import Policy
from qloom.bundle.table.quantise import Quantised
from qloom.hw import design, driver, regmap, windows
from qloom.hw.parameters import Parameters, index_bits
from qloom.hw.parts import Part
from qloom.hw.streams import Action, Observation
from qloom.mdp.encoding import Grid
from qloom.mdp.files.arrays import Variables
from qloom.support.errors import QloomError
from qloom.tabular import job
from qloom.tabular.settings import MAX_COUNT, MAX_STEPS, Settings
from qloom_model import lookup
from qloom_model.arrays import Array
from qloom_model.core import Core
from qloom_model.state import RESET, Job

_MOST_NAMES = 1 << 16  # in the C header
_RANDOM_BEATS, _MOST_TOURED = 1000, 20_000


@dataclass(frozen=True)
class TableGolden(Golden):
    """A manifest and the table in its format."""

    templates: ClassVar = "table"
    manifest: TableManifest
    table: Quantised

    @classmethod
    def read(cls, folder: Path, manifest: TableManifest) -> Self:
        """From the floating-point table that the bundle keeps, and not from its images."""
        q = np.asarray(Variables(folder / manifest.DATA).get("q"))
        if q.shape != (manifest.states.count, manifest.actions.count):
            raise QloomError(
                f"{folder}: q.npy does not match the manifest; export the bundle again"
            )
        policy = Policy(str(folder), q, manifest.states, manifest.actions)
        return cls(manifest, Quantised(policy, manifest.q_format, manifest.format_version > 1))

    @property
    def size(self) -> Parameters:
        """The learning core: one learner, and no room for an on-chip environment."""
        states, actions = self.table.codes.shape
        try:
            return Parameters(states, actions, 1, self.manifest.q_format.bits, 2)
        except QloomError as error:
            raise QloomError(f"{str(error).partition(';')[0]}; export the table frozen") from error

    @property
    def module(self) -> tuple[str, dict[str, int]]:
        if self.manifest.learning is not None:
            return design.CORE, self.size.verilog()
        states, actions = self.table.codes.shape
        bits = self.manifest.q_format.bits
        return "qloom_lookup", {"STATES": states, "ACTIONS": actions, "Q_BITS": bits}

    @property
    def input_bits(self) -> int:
        return 64

    def facts(self) -> dict[str, Any]:
        manifest, learning = self.manifest, self.manifest.learning
        states, actions = self.table.codes.shape
        what = "A learning core that starts from" if learning else "A frozen policy on"
        return {
            "about": f"{what} a table of {states} states by {actions} actions",
            "registers": "qloom_regs" if learning else None,
            "patience": 5000,
            "script": self.boot_script() if learning else None,
            "learning": learning,
            "states": states,
            "actions": actions,
            "q_format": manifest.q_format,
            "latency": (20 if learning else 4) + index_bits(actions),
            "axes": manifest.states.axes if isinstance(manifest.states, Grid) else None,
            "encodings": {"state": manifest.states.stored(), "action": manifest.actions.stored()},
            "most_names": _MOST_NAMES,
        }

    def routable(self, part: Part) -> dict[str, Any]:
        (states, actions), bits = self.table.codes.shape, self.manifest.q_format.bits
        copies = 1 if self.manifest.learning is None else 4
        fix = "export a smaller table, or fewer --q-bits"
        part.check_room(fix, ram_bits=copies * states * actions * bits)
        return {"q_bits": bits, "states": states, "actions": actions}

    def act(self, states: Array) -> Array:
        """The index of each state's greedy action."""
        return lookup.lookup(self.table.codes, self.manifest.q_format.bits, states)[0]

    def images(self) -> dict[str, str]:
        codes, bits = self.table.codes, self.manifest.q_format.bits
        prefix = f"rtl/{self.manifest.name}_"
        if self.manifest.learning is None:
            return {f"{prefix}q.hex": image(codes, bits, max(2, len(codes)))}
        rows = 1 << index_bits(len(codes))
        return {
            f"{prefix}q.hex": image(self._first_table, bits, 2 * rows),
            f"{prefix}allowed.hex": image(self._job.allowed, 1, rows),
        }

    def boot_script(self) -> list[tuple[int, int]]:
        """The addresses and words that set the learning core up and start it."""
        settings = driver.settings(self._job)
        script = [(regmap.REGISTERS[name][0], int(value)) for name, value in settings.items()]
        for address, words in windows.slot_words(self.size, self._job.learners):
            script += [(address + 4 * at, word) for at, word in enumerate(words.ravel().tolist())]
        script.append((regmap.REGISTERS["command"][0], regmap.START))
        return [(address, word & 0xFFFFFFFF) for address, word in script]

    def stimulus(self) -> list[int]:
        """The `tdata` of the bench's inputs: a tour of the states, and then random ones."""
        rng, states = np.random.default_rng(0), self.manifest.states.count
        tour = rng.permutation(states).tolist()
        more = rng.integers(states, size=_RANDOM_BEATS).tolist()
        if self.manifest.learning is None:
            return [*tour, states, 1 << 31, *more]
        reach = int(np.abs(self._first_table).max()) // 4 + 1
        return [
            Observation(
                0, state, int(rng.integers(-reach, reach)), *(rng.random(2) < (0.1, 0.02))
            ).data
            for state in tour[:_MOST_TOURED] + more
        ]

    def responses(self, inputs: list[int]) -> list[int]:
        """The `tdata` that must come out: after each input, or for a learning core before it."""
        if self.manifest.learning is None:
            asked = np.array(inputs, np.uint64).astype(np.int64) & 0xFFFFFFFF
            action, none, value = lookup.lookup(
                self.table.codes, self.manifest.q_format.bits, asked
            )
            return list((value << 32 | none.astype(np.int64) << 31 | action).tolist())
        seen, outputs = [Observation.of(0, data) for data in inputs], list[int]()
        if any(one.state >= self.manifest.states.count for one in seen):
            raise QloomError(
                "the bench's inputs hold a state past the last; export the bundle again"
            )

        def answer(slot: int, action: int) -> tuple[int, int, bool, bool]:
            reset, state = action == RESET, seen[len(outputs) - 1].state
            outputs.append(
                (Action(0, 0, 0, True) if reset else Action(0, state, action, False)).data
            )
            if len(outputs) == len(seen):
                raise EOFError
            return seen[len(outputs) - 1][1:]

        with suppress(EOFError):
            Core(self._job, self._job.first(self._first_table)).run(MAX_COUNT, answer)
        return outputs

    @cached_property
    def _job(self) -> Job:
        assert self.manifest.learning
        fixed = {
            "updates": MAX_COUNT,
            "step_limit": MAX_STEPS,
            "q_bits": self.manifest.q_format.bits,
        }
        settings = Settings.of({**self.manifest.learning, **fixed})
        return job.on_ports(self.table.policy.allowed, settings, self.manifest.q_format)

    @property
    def _first_table(self) -> Array:
        return np.where(self.table.policy.allowed, self.table.codes, 0)

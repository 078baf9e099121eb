"""What a bundle's hardware must hold and do, by the golden model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from qloom.bundle.manifest import Manifest
from qloom.bundle.policy import Policy
from qloom.bundle.quantise import Quantised
from qloom.errors import QloomError
from qloom.hw import driver, regmap, windows
from qloom.hw.parameters import Parameters, index_bits
from qloom.hw.streams import Action, Observation
from qloom.mdp.files.arrays import Variables
from qloom.tabular import defaults, job
from qloom.tabular.settings import MAX_COUNT, MAX_STEPS, Settings
from qloom_model import lookup
from qloom_model.core import Core
from qloom_model.state import RESET, Array, Job

INPUTS, OUTPUTS = "bench/inputs.hex", "bench/outputs.hex"
_RANDOM_BEATS, _MOST_TOURED = 1000, 20_000


@dataclass(frozen=True)
class Golden:
    """A manifest and the table in its format."""

    manifest: Manifest
    table: Quantised

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        """From the floating-point table that the bundle keeps, and not from its images."""
        q = np.asarray(Variables(folder / "q.npy").get("q"))
        if q.shape != (manifest.states.count, manifest.actions.count):
            raise QloomError(
                f"{folder}: q.npy does not match the manifest; export the bundle again"
            )
        policy = Policy(str(folder), q, manifest.states, manifest.actions)
        return cls(manifest, Quantised(policy, manifest.q_format))

    @property
    def size(self) -> Parameters:
        """The learning core: one learner, and no room for an on-chip environment."""
        states, actions = self.table.codes.shape
        try:
            return Parameters(states, actions, 1, self.manifest.q_format.bits, 2)
        except QloomError as error:
            raise QloomError(f"{str(error).partition(';')[0]}; export the table frozen") from error

    def act(self, states: Array) -> Array:
        """The index of each state's greedy action."""
        return lookup.answers(self.table.codes, self.manifest.q_format.bits, states)[0]

    def images(self) -> dict[str, str]:
        """The text of each memory image, by its path."""
        codes, bits = self.table.codes, self.manifest.q_format.bits
        prefix = f"rtl/{self.manifest.name}_"
        if self.manifest.learning is None:
            return {f"{prefix}q.hex": _image(codes, bits, max(2, len(codes)))}
        rows = 1 << index_bits(len(codes))
        return {
            f"{prefix}q.hex": _image(self._first_table, bits, 2 * rows),
            f"{prefix}allowed.hex": _image(self._job.allowed, 1, rows),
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
        tour, more = (
            rng.permutation(states).tolist(),
            rng.integers(states, size=_RANDOM_BEATS).tolist(),
        )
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
            action, none, value = lookup.answers(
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
        settings = defaults.by_size(
            self.table.codes.size, Settings.of({**self.manifest.learning, **fixed})
        )
        return job.on_ports(self.table.policy.allowed, settings, self.manifest.q_format)

    @property
    def _first_table(self) -> Array:
        return np.where(self.table.policy.allowed, self.table.codes, 0)


def hex_lines(words: Iterable[int], bits: int) -> str:
    """As $readmemh takes them."""
    return "".join(f"{word & (1 << bits) - 1:0{(bits + 3) // 4}x}\n" for word in words)


def _image(cells: Array, bits: int, rows: int) -> str:
    """A row a line, with action 0 in the lowest bits, and zeros up to so many rows."""
    flags = (cells.astype(np.int64)[..., None] >> np.arange(bits) & 1).astype(np.uint8)
    packed = np.packbits(flags.reshape(len(cells), -1), axis=1, bitorder="little")
    words = [int.from_bytes(row.tobytes(), "little") for row in packed] + [0] * (rows - len(cells))
    return hex_lines(words, bits * cells.shape[1])

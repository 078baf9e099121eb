"""The register driver. It serves any transport: a Verilated core, the bench, or a board."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from qloom.errors import QloomError
from qloom.hw import regmap
from qloom.hw.parameters import Parameters
from qloom_model.sampler import BASE_BITS
from qloom_model.state import LOG_DEPTH, Array, Job, Snapshot, signed

ID = 0x514C0001
_TOTAL_BITS = regmap.BANKS["episode"][2]["total"][1]


class BusError(QloomError):
    """The core refused an access, or raised an error event."""


class Transport(Protocol):
    """Block access to the core's bus. A refused access raises BusError."""

    def read(self, address: int, words: int) -> Array:
        """Read so many uint32 words from a byte address."""

    def write(self, address: int, words: Array) -> None:
        """Write uint32 words from a byte address on."""

    def wait(self) -> None:
        """Return once `irq` is high."""


class Driver:
    """Loads a job, runs it and reads it back, as `qloom_model.core.Core` does in software."""

    job: Job

    def __init__(self, transport: Transport) -> None:
        self.bus = transport
        if (found := self.get("id")) != ID:
            raise QloomError(
                f"the device's id is {found:#x}, not {ID:#x}; load this version's core"
            )
        self.size = Parameters(
            *map(self.get, ("max_states", "max_actions", "slots", "q_bits", "columns"))
        )

    def get(self, register: str) -> int:
        """Read a shared register."""
        address, bits = regmap.REGISTERS[register]
        return int.from_bytes(self.bus.read(address, (bits + 31) // 32).tobytes(), "little")

    def set(self, register: str, value: int) -> None:
        """Write a shared register."""
        self._write(regmap.REGISTERS[register][0], [value])

    def load(self, job: Job, tables: Array | None = None, outside: bool = False) -> None:
        """Load the problem and the learners. The Q tables start at zero, or at `tables`."""
        (states, actions), columns = job.allowed.shape, len(job.transfer.outcomes)
        self.size.check_holds(states, actions, columns, len(job.learners), job.config.q_bits)
        self.job = job
        while self.get("status"):  # an interrupted host may have left a run going
            self.set("command", regmap.STOP)
        self.set("events", regmap.DONE | regmap.BUS_ERROR | regmap.STREAM_ERROR)
        self.set("command", regmap.CLEAR)
        self.finish()

        shared = job.config._asdict() | {
            "learners": len(job.learners),
            "states": len(job.allowed),
            "start_bits": job.transfer.start_span >> BASE_BITS,
            "outside": outside,
        }
        del shared["q_bits"]
        for register, value in shared.items():
            self.set(register, value)

        for bank, (address, stride, registers) in regmap.BANKS.items():
            words = np.zeros((len(job.learners), stride), np.int64)
            for register, (word, bits) in registers.items():
                values = job.learners[_field(bank, register)]
                words[:, word] = values
                if bits > 32:
                    words[:, word + 1] = values >> 32
            self._write(address, words)

        for table, values in self.problem_tables(job).items():
            if table == "allowed" or not outside:
                self._write(regmap.TABLES[table][0], values)
        for slot, pair in enumerate(() if tables is None else tables):
            for table, rows in zip(("q_a", "q_b"), pair, strict=True):
                self._write(self._rows_address(table, slot), self._padded(rows))

    def problem_tables(self, job: Job) -> dict[str, Array]:
        """What each of the problem's tables must hold, from its first word."""
        outcomes, starts = job.transfer.outcomes, job.transfer.starts
        return {
            "allowed": self._padded(job.allowed),
            "spans": self._padded(job.transfer.spans),
            **{f"outcome_{part}": outcomes[part] for part in outcomes.dtype.names or ()},
            "start_threshold": starts["threshold"],
            "start_successor": starts["successor"],
        }

    def start(self, update_limit: int) -> None:
        """Run until each learner has made so many updates, or reached the episode limit."""
        self.set("update_limit", update_limit)
        self.set("command", regmap.START)

    def finish(self) -> None:
        """Wait for the end of a run or a clear."""
        self.bus.wait()
        events = self.get("events")
        self.set("events", events)
        if events != regmap.DONE:
            raise BusError(f"the core raised an error: its events register reads {events:#b}")

    def run(self, update_limit: int) -> None:
        """Start, and wait for the end."""
        self.start(update_limit)
        self.finish()

    def snapshot(self) -> Snapshot:
        """Read back the learners' registers, tables and logs."""
        learners = self.job.learners.copy()
        for bank, (address, stride, registers) in regmap.BANKS.items():
            words = self._read(address, len(learners), stride)
            for register, (word, bits) in registers.items():
                high = words[:, word + 1] << 32 if bits > 32 else 0
                learners[_field(bank, register)] = words[:, word] | high
        learners["total"] = signed(learners["total"], _TOTAL_BITS)

        halves = self._read(regmap.TABLES["log"][0], len(learners), LOG_DEPTH, 2)
        total = signed(halves[..., 0] | halves[..., 1] << 32, _TOTAL_BITS)
        log = np.stack([total, halves[..., 1] >> (_TOTAL_BITS - 32)], axis=-1)
        log[np.arange(LOG_DEPTH) >= learners["episodes"][:, None]] = 0  # left from an earlier job

        tables = [
            [self._read_rows(name, slot) for name in ("q_a", "q_b")]
            for slot in range(len(learners))
        ]
        q = signed(np.array(tables), self.size.q_bits)
        return Snapshot(learners, q, log, self.get("saturations"), self.get("cycles"))

    def _rows_address(self, table: str, slot: int) -> int:
        return regmap.TABLES[table][0] + 4 * slot * self.size.table_words

    def _padded(self, rows: Array) -> Array:
        return np.pad(rows, ((0, 0), (0, self.size.row_words - rows.shape[1])))

    def _read_rows(self, table: str, slot: int) -> Array:
        states, actions = self.job.allowed.shape
        return self._read(self._rows_address(table, slot), states, self.size.row_words)[:, :actions]

    def _write(self, address: int, values: ArrayLike) -> None:
        self.bus.write(address, np.asarray(values, np.int64).astype(np.uint32).ravel())

    def _read(self, address: int, *shape: int) -> Array:
        return self.bus.read(address, int(np.prod(shape))).astype(np.int64).reshape(shape)


def _field(bank: str, register: str) -> str:
    """The model's name for a per-learner register."""
    return bank.replace("random", register) if register == "rng" else register

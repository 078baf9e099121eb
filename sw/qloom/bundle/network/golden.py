"""What a network's bundle must hold and do, by the golden model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from qloom.bundle.golden import Golden, image, joined
from qloom.bundle.network.manifest import NetworkManifest
from qloom.hw import design
from qloom.hw.engine import driver, tables
from qloom.hw.engine.area import Room
from qloom.hw.parts import Part
from qloom.mdp.files.arrays import Variables
from qloom.support.errors import QloomError
from qloom_model.arrays import Array
from qloom_model.engine import HIGHEST_INPUT, INPUT_BITS, LOWEST_INPUT, Dense, engine

_ARRAYS = "weights", "bias", "shift"
_BENCH_PRODUCTS, _BENCH_ROWS = 100_000, (3, 48)  # Icarus makes the bench's length its cost


@dataclass(frozen=True)
class NetworkGolden(Golden):
    """A manifest and each layer's codes."""

    templates: ClassVar = "network"
    manifest: NetworkManifest
    layers: tuple[Dense, ...]

    @classmethod
    def read(cls, folder: Path, manifest: NetworkManifest) -> Self:
        """From the codes that the bundle keeps, and not from its images."""
        stored = Variables(folder / manifest.DATA)
        layers = []
        for number, activation in enumerate(manifest.activations):
            weights, bias, shift = (
                np.array(stored.get(f"{name}_{number}"), np.int64) for name in _ARRAYS
            )
            layers.append(Dense(weights, bias, shift, activation))
        return cls(manifest, tuple(layers))

    def save(self, folder: Path) -> None:
        """What `read` reads."""
        arrays = {
            f"{name}_{number}": getattr(layer, name).astype(np.int32)
            for number, layer in enumerate(self.layers)
            for name in _ARRAYS
        }
        np.savez_compressed(folder / self.manifest.DATA, **arrays)

    @property
    def module(self) -> tuple[str, dict[str, int]]:
        return design.ENGINE, self.manifest.engine.verilog()

    @property
    def input_bits(self) -> int:
        return self.manifest.engine.beat_bits

    @property
    def widths(self) -> list[int]:
        return tables.widths(self.layers)

    @cached_property
    def _tables(self) -> tables.Tables:
        return tables.Tables.of(self.manifest.engine, self.layers, self.manifest.argmax)

    def speed(self) -> dict[str, Any]:
        """For one observation at a time."""
        size, weights = self.manifest.engine, sum(layer.weights.size for layer in self.layers)
        clocks = size.clocks(self.widths, self.manifest.activations, self.manifest.argmax)
        return {
            "widths": self.widths,
            "weights": weights,
            "weight_bits": size.weight_bits,
            "multipliers": size.multipliers,
            "latency_clocks": clocks,
            "multipliers_busy": weights / size.multipliers / clocks,
        }

    def images(self) -> dict[str, str]:
        size, words = self.manifest.engine, self._tables
        texts = {"shapes": image(words.shapes[:, None], 30, 16)}
        for row in range(size.rows):
            texts[f"biases_{row:x}"] = image(words.biases[:, row, None], 32, size.tiles)
            texts[f"weights_{row:x}"] = image(words.weights[:, row], 32, size.steps)
        return {f"rtl/{self.manifest.name}_{name}.hex": text for name, text in texts.items()}

    def stimulus(self, rows: Array) -> list[int]:
        """The bench's beats: some of these rows of inputs, and some at the codes' ends."""
        count = int(np.clip(_BENCH_PRODUCTS // self.speed()["weights"], *_BENCH_ROWS))
        rng = np.random.default_rng(0)
        ends = rng.choice([LOWEST_INPUT, HIGHEST_INPUT], (count // 3, rows.shape[1]))
        codes = np.vstack([self.manifest.inputs.input_codes(rows[: count - len(ends)]), ends])
        return joined(tables.beats(self.manifest.engine, codes), INPUT_BITS)

    def responses(self, inputs: list[int]) -> list[int]:
        """Each `tdata`, with `tlast` above it."""
        beats = next(self.manifest.engine.passes(self.widths))[0]
        if not inputs or len(inputs) % beats:
            raise QloomError(
                "the bench's inputs end inside an observation; export the bundle again"
            )
        octets = b"".join(beat.to_bytes(self.input_bits // 8, "little") for beat in inputs)
        rows = np.frombuffer(octets, "<i2").reshape(len(inputs) // beats, -1)[:, : self.widths[0]]
        words = engine(self.layers, self.manifest.argmax, rows)[0] & 0xFFFFFFFF
        words[:, -1] |= 1 << 32
        return list(words.ravel().tolist())

    def facts(self) -> dict[str, Any]:
        size, shape = self.manifest.engine, "-".join(map(str, self.widths))
        blocks = self._tables.blocks(size).items()
        return {
            "about": f"A {shape} network on {size.multipliers} multipliers",
            "registers": "qloom_engine_regs",
            "patience": 2 * self.speed()["latency_clocks"] + 1000,
            "size": size,
            "speed": self.speed(),
            "beats_in": next(size.passes(self.widths))[0],
            "needs": size.needs(self.widths),
            "engine_id": driver.ID,
            "blocks": {name: (words & 0xFFFFFFFF).tolist() for name, words in blocks},
        } | self.manifest.details()

    def routable(self, part: Part) -> dict[str, Any]:
        Room(part).check(self.manifest.engine, "export it again with this --part")
        return self.speed()

    def timed(self, fmax_mhz: float | None) -> dict[str, Any]:
        if fmax_mhz is None:
            return {}
        return {"latency_us": round(self.speed()["latency_clocks"] / fmax_mhz, 2)}

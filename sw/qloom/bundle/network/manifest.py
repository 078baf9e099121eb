"""The manifest of a network's bundle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from qloom.bundle.manifest import Manifest
from qloom.bundle.network.scales import Scales
from qloom.hw.engine.size import Engine
from qloom.networks.spaces import Actions, Observations, Part
from qloom_model.engine import HIGHEST_INPUT, INPUT_BITS, LOWEST_INPUT
from qloom_model.requantise import VALUE_BITS

P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class NetworkManifest(Manifest):
    """All that the golden model needs, beside the codes."""

    DATA: ClassVar = "network.npz"

    engine: Engine
    activations: tuple[str, ...]
    observations: Observations
    actions: Actions
    inputs: Scales
    outputs: Scales  # of the last layer

    @property
    def kind(self) -> str:
        return "network"

    @property
    def argmax(self) -> bool:
        """Whether the engine itself chooses."""
        return len(self.actions.counts) == 1

    def details(self) -> dict[str, Any]:
        lows, highs = (self.inputs.values(np.array(end)) for end in (LOWEST_INPUT, HIGHEST_INPUT))
        inputs = _listed(self.observations.names, INPUT_BITS, self.inputs)
        return {
            "engine": asdict(self.engine),
            "activations": self.activations,
            "argmax": self.argmax,
            "observations": [asdict(part) for part in self.observations.parts],
            "actions": asdict(self.actions),
            "inputs": [
                one | {"low": low, "high": high}
                for one, low, high in zip(inputs, lows.tolist(), highs.tolist(), strict=True)
            ],
            "outputs": _listed(self.actions.names("action"), VALUE_BITS, self.outputs),
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> tuple[Any, ...]:
        return (
            Engine(**stored["engine"]),
            tuple(stored["activations"]),
            Observations(tuple(_part(Part, part) for part in stored["observations"])),
            _part(Actions, stored["actions"]),
            *(
                Scales(
                    *(np.array([one[key] for one in stored[end]], float) for key in Scales._fields)
                )
                for end in ("inputs", "outputs")
            ),
        )


def _listed(names: list[str], bits: int, scales: Scales) -> list[dict[str, Any]]:
    rows = zip(names, scales.scale.tolist(), scales.offset.tolist(), strict=True)
    return [
        {"index": index, "name": name, "bits": bits, "scale": scale, "offset": offset}
        for index, (name, scale, offset) in enumerate(rows)
    ]


def _part(kind: type[P], stored: Mapping[str, Any]) -> P:
    shape, counts, firsts = (tuple(stored[key]) for key in ("shape", "counts", "firsts"))
    return kind(shape, counts, firsts, stored["key"])

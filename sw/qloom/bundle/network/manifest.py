"""The manifest of a network's bundle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from qloom.bundle.manifest import Manifest
from qloom.bundle.network.scales import Scales
from qloom.hw.engine.size import Engine
from qloom.networks.operations import Affine
from qloom.networks.spaces import Actions, Observations, Part
from qloom_model.activations import ACTIVATIONS
from qloom_model.arrays import Array
from qloom_model.engine import INPUT_BITS
from qloom_model.requantise import VALUE_BITS


@dataclass(frozen=True)
class NetworkManifest(Manifest):
    """All that the golden model needs, beside the codes."""

    DATA: ClassVar = "network.npz"

    engine: Engine
    activations: tuple[str, ...]
    observations: Observations
    actions: Actions
    inputs: Scales
    outputs: Affine  # of the last layer

    @property
    def kind(self) -> str:
        return "network"

    @property
    def argmax(self) -> bool:
        """Whether the engine itself chooses."""
        return len(self.actions.counts) == 1

    def details(self) -> dict[str, Any]:
        low, high = self.inputs.covered()
        return {
            "engine": asdict(self.engine),
            "activations": self.activations,
            "argmax": self.argmax,
            "observations": [asdict(part) for part in self.observations.parts],
            "actions": asdict(self.actions),
            "inputs": _listed(self.observations.names, INPUT_BITS, self.inputs, low=low, high=high),
            "outputs": _listed(self.actions.names("action"), VALUE_BITS, self.outputs),
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> tuple[Any, ...]:
        return (
            Engine(**stored["engine"]),
            tuple(ACTIVATIONS[name].name for name in stored["activations"]),
            Observations(tuple(Part(**_tuples(part)) for part in stored["observations"])),
            Actions(**_tuples(stored["actions"])),
            Scales(*_columns(stored["inputs"])),
            Affine(*_columns(stored["outputs"])),
        )


def _listed(names: list[str], bits: int, scales: Affine, **more: Array) -> list[dict[str, Any]]:
    columns = scales._asdict() | more
    return [
        {"index": n, "name": name, "bits": bits} | {key: float(columns[key][n]) for key in columns}
        for n, name in enumerate(names)
    ]


def _columns(listed: list[dict[str, Any]]) -> list[Array]:
    return [np.array([one[key] for one in listed], float) for key in Affine._fields]


def _tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(one) if isinstance(one, list) else one for key, one in stored.items()}

"""A network's bundle as a policy to call from Python."""

from pathlib import Path
from typing import Any

import numpy as np

from qloom.bundle.network.golden import NetworkGolden
from qloom.hw.engine import simulated
from qloom.hw.engine.driver import EngineDriver
from qloom.hw.transport import Bus
from qloom_model import engine
from qloom_model.arrays import Array

_BATCH = 1024  # rows at a time, which stay in the processor's cache


class NetworkBundle:
    """The policy, on the golden model or on the bundle's own engine, loaded over its bus."""

    def __init__(self, folder: Path, golden: NetworkGolden, backend: str) -> None:
        self.manifest, self._layers = golden.manifest, golden.layers
        self.saturated_inputs = self.saturations = 0  # so far, as the engine counts them
        self._rtl: simulated.Simulated | None = None
        if backend == "rtl":
            # Without the top, which names the network, so that equal engines share a build.
            top = folder / "rtl" / f"{self.manifest.top}.v"
            sources = sorted(set(top.parent.glob(f"{self.manifest.name}_*.v")) - {top})
            built = simulated.library(self.manifest.engine, f"{self.manifest.name}_engine", sources)
            self._rtl = simulated.Simulated(built, self._layers, self.manifest.argmax)

    def act(self, observations: Any) -> Any:
        """The action for each of a batch of observations, or for one, in the user's own units."""
        inputs, batch = self.manifest.observations.rows(observations)
        return self.manifest.actions.shaped(self.chosen(inputs), batch)

    def chosen(self, inputs: Array) -> Array:
        """As a Network's."""
        batches = (inputs[at : at + _BATCH] for at in range(0, len(inputs) or 1, _BATCH))
        beats = np.concatenate(
            [self._beats(self.manifest.inputs.input_codes(one)) for one in batches]
        )
        if self.manifest.argmax:
            return beats
        return self.manifest.actions.chosen(self.manifest.outputs(beats))

    def send(self, bus: Bus) -> None:
        """Load this network into the engine on a bus, which must have the same tile and weights."""
        driver = EngineDriver(bus)
        driver.size.check_like(self.manifest.engine)
        driver.load(self._layers, self.manifest.argmax)

    def _beats(self, codes: Array) -> Array:
        if self._rtl:
            beats = self._rtl(codes)
            self.saturated_inputs = self._rtl.driver.get("saturated_inputs")
            self.saturations = self._rtl.driver.get("saturations")
        else:
            beats, saturations = engine.engine(self._layers, self.manifest.argmax, codes)
            self.saturated_inputs += engine.saturated_inputs(codes)
            self.saturations += saturations
        return beats

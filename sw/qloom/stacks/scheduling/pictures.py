"""Pictures of closed-loop runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.animation import Marks, animate
from qloom.stacks.common.findings import Picture
from qloom.stacks.scheduling.loop import Run
from qloom.stacks.scheduling.world import World

_MAX_TARGETS, _MAX_LOOKS = 6, 100


def animation(world: World, name: str, run: Run) -> Picture:
    looks = max(chosen.shape[1] for chosen in run.chosen)
    beams = np.full((len(run.chosen), world.truth.shape[1], looks, 2, 2), np.nan)
    for step, chosen in enumerate(run.chosen):
        targets, places = np.nonzero(chosen >= 0)
        beams[step, targets, places, 0] = world.sensors[chosen[targets, places]]
        beams[step, targets, places, 1] = world.truth[step + 1, targets, ::2]
    marks = [
        Marks("sensors", "#8a94a3", world.sensors[None], 2),
        Marks("looks", "#2ca02c", beams.reshape(len(beams), -1, 2, 2)[:, :_MAX_LOOKS], 1.5),
        Marks("targets", "#d62728", world.truth[1:, :_MAX_LOOKS, ::2], 4, trail=True),
    ]
    note = f"The sensors cover {world.coverage:.1%} of the area."
    return Picture(f"A run of {name}", animate(marks, 8), note)


def tracks(world: World, runs: Mapping[str, Run]) -> Picture:
    """The first run's tracks, and each run's fitness and energy."""
    name, run = next(iter(runs.items()))
    steps = np.arange(len(run.chosen)) + 1
    places: dict[str, Any] = {
        "sensors": world.sensors,
        "measured": run.measured,
        "filtered": run.estimate,
    }
    truth = np.pad(world.truth[..., ::2], ((0, 1), (0, 0), (0, 0)), constant_values=np.nan)
    panels = [
        plots.Lines(
            f"Tracks under {name}",
            "km",
            "km",
            {label: np.reshape(points, (-1, 2)).T for label, points in places.items()},
            ".",
            square=True,
            dashed={"true": truth.transpose(2, 1, 0).reshape(2, -1)},
        ),
        *(
            plots.Lines(
                part.capitalize(),
                "step",
                "",
                {label: (steps, getattr(one, part)) for label, one in runs.items()},
                log=True,
            )
            for part in ("fitness", "energy")
        ),
    ]
    return Picture("One run", plots.draw(*panels, height=4.2))


def choices(runs: Mapping[str, Run]) -> Picture:
    panels = []
    for name, run in runs.items():
        used = [
            (target, step + 1, sensor + 1)
            for step, chosen in enumerate(run.chosen)
            for target, sensors in enumerate(chosen[:_MAX_TARGETS])
            for sensor in sensors[sensors >= 0]
        ]
        targets, steps, sensors = np.array(used).T
        series = {
            f"target {n + 1}": (steps[targets == n], sensors[targets == n])
            for n in np.unique(targets)
        }
        panels.append(plots.Lines(name, "step", "sensor", series, "."))
    return Picture("The sensors chosen", plots.draw(*panels))

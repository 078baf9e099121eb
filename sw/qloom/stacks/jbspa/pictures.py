"""Pictures of closed-loop runs on the scenario's own targets."""

from collections.abc import Iterator, Mapping

import numpy as np

from qloom.stacks.common import plots
from qloom.stacks.common.animation import Marks, animate
from qloom.stacks.common.findings import Picture
from qloom.stacks.jbspa.runs import Runs, worst
from qloom.stacks.jbspa.scenes import Scenes
from qloom.stacks.jbspa.settings import Scenario
from qloom_model.arrays import Array


def kinds(scenario: Scenario) -> dict[str, Array]:
    """Which targets turn and which do not, if there are any."""
    turning = np.asarray(Scenes.listed(scenario).turns.any(axis=(0, 1)))
    return {
        kind: which
        for kind, which in {"turning": turning, "straight": ~turning}.items()
        if which.any()
    }


def closed_loop(scenario: Scenario, found: Mapping[str, Runs]) -> Iterator[Picture]:
    name = "best" if "best" in found else list(found)[-1]
    truth, lit = found[name].truth / 1000, found[name].power > 0
    ends = np.where(lit[..., None], truth, np.nan)
    marks = [
        Marks("beams", "#9fd39f", np.stack([0 * ends, ends], axis=2), 1),
        Marks("the radar", "#1c2430", np.zeros((1, 1, 2))),
        Marks("targets", "#d62728", truth, 3, trail=True),
    ]
    yield Picture(f"A run of {name}", animate(marks, 5))
    tracks = {f"target {n + 1}": truth[:, n].T for n in range(truth.shape[1])}
    yield Picture("The tracks", plots.draw(plots.Lines("", "km", "km", tracks, square=True)))
    yield Picture(
        "The worst target",
        plots.draw(_worst(found), height=4.2),
        "Solid lines are true errors, and dashed ones each tracker's own BCRLB.",
    )
    shown = {n: found[n] for n in ("cv_myopic", "ddpg", name) if n in found}
    panels: list[plots.Panel] = [
        plots.Lines(
            label,
            "frame",
            "RMSE, m",
            {key: _by_frame(one.square_m2[:, 0, n] ** 0.5) for n, key in enumerate(tracks)},
        )
        for label, one in shown.items()
    ]
    panels += [_power(label, one) for label, one in shown.items()]
    yield Picture(
        "Each target's error, and its power in the first trial",
        plots.draw(*panels, columns=len(shown)),
    )


def discounts(found: Mapping[str, Runs]) -> Picture:
    panels = [_power(name, one) for name, one in found.items()]
    return Picture("DDPG's discount", plots.draw(_worst(found), *panels, columns=2))


def prediction(scenario: Scenario, predicted: Mapping[str, Runs]) -> Picture:
    panels = (
        plots.Lines(
            kind.capitalize(),
            "frame",
            "RMSE of the prediction, m",
            {
                name: _by_frame(one.prior_square_m2[:, 0, targets].mean(axis=1) ** 0.5)
                for name, one in predicted.items()
                if kind == "straight" or "quiet" not in name
            },
        )
        for kind, targets in kinds(scenario).items()
    )
    note = "Every target is lit with an equal share. The quiet filter has the true process noise."
    return Picture("Prediction", plots.draw(*panels), note)


def _by_frame(values: Array) -> tuple[Array, Array]:
    return np.arange(len(values)) + 1, values


def _worst(found: Mapping[str, Runs]) -> plots.Lines:
    errors = {name: _by_frame(worst(one.square_m2)) for name, one in found.items()}
    bounds = {name: _by_frame(worst(one.bound_m2)) for name, one in found.items()}
    return plots.Lines("", "frame", "position error, m", errors, log=True, dashed=bounds)


def _power(name: str, found: Runs) -> plots.Shades:
    return plots.Shades(name, "frame", "target", found.power.T, "share of the power")

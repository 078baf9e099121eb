"""An episode as an animated SVG, which a browser plays with no script."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qloom.support import pages
from qloom_model.arrays import Array

_SIDE = 460  # pixels
_MOST_FRAMES = 300


class Marks(NamedTuple):
    """Dots, or lines between pairs of points. One at NaN is hidden in that frame."""

    label: str
    colour: str
    places: Array  # (frames or 1, dots, 2), or (frames, lines, 2 ends, 2)
    pixels: float = 5  # a dot's radius, or a line's width
    trail: bool = False


def animate(marks: Sequence[Marks], rate: float, grid: tuple[int, int] | None = None) -> str:
    """Base64 SVG at `rate` frames a second. On a grid of (width, height) cells, y runs down.

    Otherwise places are in km.
    """
    flip = np.array([1, 1 if grid else -1])
    points = np.concatenate([one.places.reshape(-1, 2) for one in marks]) * flip
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.03 * (high - low).max() + 1e-9
    low, high = (-0.5, np.array(grid) - 0.5) if grid else (low - margin, high + margin)
    scale, frames = _SIDE / (high - low).max(), max(len(one.places) for one in marks)
    stride, drawn = -(-frames // _MOST_FRAMES), []
    for one in marks:
        pixels = ((one.places[::stride] * flip - low) * scale).round(1)
        pixels = np.r_[pixels, pixels[-1:].repeat(int(rate), axis=0)] if len(pixels) > 1 else pixels
        flat = pixels.reshape(*pixels.shape[:2], 2 * (pixels.ndim - 2))
        # For each mark, each of its coordinates over the frames.
        drawn.append((one, np.nan_to_num(flat, nan=-99).transpose(1, 2, 0).tolist()))
    image = pages.fill(
        "stacks/common/animation.svg.j2",
        drawn=drawn,
        size=((high - low) * scale).round(1).tolist(),
        width_km=None if grid else (high - low)[0],
        cell=scale if grid else None,
        seconds=round(frames / stride / rate + 1, 2),
    )
    return base64.b64encode(image.encode()).decode()

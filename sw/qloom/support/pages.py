"""What all the report pages share."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from qloom.support import formatting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGE = Path(__file__).parents[1]


def fill(template: str | Path, **values: Any) -> str:
    """A page from a template, by its path in this package or by its whole path."""
    path = _PACKAGE / template
    loader = jinja2.FileSystemLoader([path.parent, Path(__file__).parent])
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.filters.update(spelled=formatting.spelled, figure=formatting.figure)
    return templates.get_template(path.name).render(values)


def svg(figure: "Figure") -> str:
    """A plot as base64 SVG, the same bytes each time."""
    import matplotlib  # slow to load, and a bundle's page has no plot

    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qloom"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()

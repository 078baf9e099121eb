"""What all the report pages share."""

import base64
import io
from typing import TYPE_CHECKING, Any

import jinja2

from qloom import fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def fill(template: str, **values: Any) -> str:
    """A page from a template, named by its path in the package."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("qloom", "."), autoescape=True)
    templates.filters.update(spelled=fields.spelled, figure=fields.figure)
    return templates.get_template(template).render(values)


def svg(figure: "Figure") -> str:
    """A plot as base64 SVG, the same bytes each time."""
    import matplotlib  # slow to load, and a bundle's page has no plot

    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qloom"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()

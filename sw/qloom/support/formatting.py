"""Values as the command line and the report pages show them."""

from typing import Any


def spelled(value: Any) -> str:
    """A setting as the command line takes it."""
    if isinstance(value, tuple):
        return ":".join(map(spelled, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def figure(value: Any) -> str:
    """A measurement as a table shows it."""
    if isinstance(value, int) or (isinstance(value, float) and 1e3 <= abs(value) < 1e9):
        return f"{value:,.0f}"
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

"""How the names of arrays are matched."""

from qloom.support.tables.table import matches

__all__ = ["matches"]

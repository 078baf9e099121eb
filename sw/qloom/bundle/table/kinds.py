"""Which golden model a table's manifest calls for."""

from qloom.bundle.table import format_1
from qloom.bundle.table.frozen import FrozenGolden
from qloom.bundle.table.golden import TableGolden
from qloom.bundle.table.learning import LearningGolden
from qloom.bundle.table.manifest import TableManifest


def golden(manifest: TableManifest) -> type[TableGolden]:
    if manifest.format_version == 1:
        return format_1.CoreGolden if manifest.learning else format_1.ValuesGolden
    return LearningGolden if manifest.learning else FrozenGolden

"""The manifest of a table's bundle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from qloom.bundle.manifest import Manifest
from qloom.mdp.encoding import Encoding, Labels, restored
from qloom.tabular.formats import QFormat


@dataclass(frozen=True)
class TableManifest(Manifest):
    """All that the golden model needs, beside the table."""

    DATA: ClassVar = "q.npy"

    states: Encoding
    actions: Labels
    q_format: QFormat
    learning: Mapping[str, Any] | None  # the rule, α, γ, ε and the seed; None if frozen

    @property
    def kind(self) -> str:
        return "frozen" if self.learning is None else "learning"

    def details(self) -> dict[str, Any]:
        return {
            "states": self.states.stored(),
            "actions": self.actions.stored(),
            "q_format": asdict(self.q_format),
            "learning": self.learning,
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> tuple[Any, ...]:
        actions = restored(stored["actions"])
        if not isinstance(actions, Labels):
            raise ValueError("actions")
        return (
            restored(stored["states"]),
            actions,
            QFormat(**stored["q_format"]),
            stored["learning"],
        )

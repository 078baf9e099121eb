"""A table's columns with their roles, and their cells as numbers or as labels."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import NoReturn

import numpy as np

from qloom.mdp.files.options import Reading
from qloom.mdp.labels import Label, as_label, as_part, folded, typed
from qloom.support.errors import QloomError
from qloom.support.tables import numbers
from qloom.support.tables.table import Table
from qloom_model.arrays import Array

NOTHING = "", "nan", "n/a", "#n/a", "#ref!", "#value!", "#div/0!", "#name?"


class Columns:
    """The rows below a header. The user's options give the first roles."""

    def __init__(self, table: Table, head: list[str], reading: Reading) -> None:
        if not len(table.cells):
            raise QloomError(f"{table.name} has no rows below its header; fill it")
        self.table, self.head, self.reading, self.wide = table, head, reading, False
        given = [(name, "state") for name in reading.listed("state_columns") if name != "none"]
        given += [(name, "ignored") for name in reading.listed("ignore_columns")]
        given += [item.rpartition("=")[::2] for item in reading.listed("roles")]
        self.roles = {self._find(name): role for name, role in given}

    def at(self, *roles: str | None) -> list[int]:
        """The columns that have one of these roles. None stands for no role yet."""
        return [at for at in range(len(self.head)) if self.roles.get(at) in roles]

    def names(self, columns: Iterable[int]) -> str:
        """Columns as an option names them."""
        return ",".join(map(self.name, columns))

    def name(self, at: int) -> str:
        own = self.head[at]
        if own.isprintable() and own[:1] not in "-" and self.head.count(own) == 1 > own.count(","):
            return own
        return f"{'column' * any(self.head)}{at + 1}"

    @property
    def ignored(self) -> tuple[str, ...]:
        named = (self.head[at] or f"column {at + 1}" for at in self.at("ignored"))
        return (*named, *self.table.notes)

    def option(self, role: str, *columns: int) -> str:
        """What gives columns a role, ready to paste. It repeats what the user gave already."""
        key = {"state": "state_columns", "ignored": "ignore_columns"}.get(role, "roles")
        items = [self.name(at) + f"={role}" * (key == "roles") for at in columns]
        items = [*(self.reading.listed(key) if role != "state" else ()), *items]
        return f"--{key.replace('_', '-')} {shlex.quote(','.join(items) or 'none')}"

    def ask(self, doubt: str, yes: str, no: str) -> NoReturn:
        raise QloomError(f"{self.table.name}: {doubt}; give {yes} if so, or {no} if not")

    def refuse(self, bad: Array, at: int, fault: str) -> None:
        """Stop at the first cell of a column that is marked as bad, if any is."""
        for row in np.flatnonzero(bad)[:1]:
            role = str(self.roles.get(at)).replace("_", " ")
            what = "value" if self.wide and role == "action" else role
            self.table.refuse(row, f"the {what} {self.table.cells[row, at]!r:.40} {fault}")

    def numbers(self, columns: list[int], blank: float | None = None) -> Array:
        """(rows, columns). A cell such as 1,234 is read with the decimal mark of the others."""
        table, given = self.table, {"point": ".", "comma": ","}.get(self.reading.decimal or "")
        asked = self.at("probability", "reward", "cost") + columns
        some = table.cells[:: 1 + len(table.cells) * len(asked) // 20_000, asked]
        shown = numbers.marks(some.flat if columns else ())
        mark = shown.pop() if len(shown) == 1 and table.delimiter else None
        found = np.empty((len(table.cells), len(columns)))
        for place, at in enumerate(columns):
            commas = ("," in "".join(cells) for cells in table.blocks(at))
            if not (given or mark) and (table.delimiter == ";" or any(commas)):
                fix = "give --decimal point or --decimal comma" if table.delimiter else "retype it"
                either = [bool(numbers.EITHER.fullmatch(cell)) for cell in table.cells[:, at].flat]
                self.refuse(np.array(either), at, f"could be read with either decimal mark; {fix}")
            values = [numbers.numbers(cells, given, mark or ".") for cells in table.blocks(at)]
            found[:, place] = np.concatenate(values)
            infinite = found[:, place] == (-np.inf if self.roles[at] == "cost" else np.inf)
            self.refuse(infinite, at, "is not finite")
            if blank is not None:
                found[table.cells[:, at] == "", place] = blank
            self.refuse(np.isnan(found[:, place]), at, "is no number; correct it")
        return found

    def labels(self, fold: bool, *roles: str) -> list[tuple[list[Label], Array]]:
        """For each role, its distinct labels and which of them each row holds.

        The roles share their labels. Without `fold`, the first one's spellings all stay apart.
        """
        spelt, uses = [], Counter[Label]()
        for columns in map(self.at, roles):
            parts = [chain.from_iterable(self.table.blocks(at)) for at in columns]
            coder: dict[Label, int] = defaultdict(count().__next__)
            keys = zip(*parts, strict=True) if parts[1:] else parts[0]
            codes = np.fromiter(map(coder.__getitem__, keys), np.int32)
            for place, at in enumerate(columns):
                gaps = [(key[place] if parts[1:] else key).casefold() in NOTHING for key in coder]
                self.refuse(np.array(gaps)[codes], at, "is missing; fill it in")
            labels = [tuple(map(as_part, key)) if parts[1:] else as_label(key) for key in coder]
            uses.update(dict(zip(labels, np.bincount(codes).tolist(), strict=True)))
            spelt.append((labels, codes))
        own, loose = set(spelt[0][0]), {label: folded(label) for label in uses}
        ranked = sorted(uses, key=lambda one: (one not in own, -uses[one]))
        usual = {loose[one]: one for one in reversed(ranked)}
        same = {one: usual[loose[one]] if fold or one not in own else one for one in uses}
        final = typed(same.values())
        return [([final[same[one]] for one in labels], codes) for labels, codes in spelt]

    def _find(self, name: str) -> int:
        known = {f"{word}{at + 1}": at for word in ("", "column") for at in range(len(self.head))}
        for spelling in str.casefold, str:
            known |= {spelling(own): at for at, own in enumerate(self.head) if own}
        if (found := known.get(name, known.get(name.casefold()))) is None:
            choices = self.names(range(len(self.head)))
            raise QloomError(
                f"{self.table.name} has no column {name!r}; choose from {choices:.200}"
            )
        return found

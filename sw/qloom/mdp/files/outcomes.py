"""An MDP from a CSV or TSV file with one outcome a row."""

from collections import Counter
from pathlib import Path

import numpy as np

from qloom.errors import QloomError
from qloom.mdp.encoding import Labels
from qloom.mdp.files import columns, dead_ends, sheets
from qloom.mdp.files.columns import Column, Table
from qloom.mdp.files.numbers import BadNumberError, Numbers
from qloom.mdp.files.options import Reading
from qloom.mdp.mdp import MDP
from qloom.mdp.spelling import Label, as_label, folded
from qloom_model.state import Array

NAMES = {
    "state": "(id)?(s|st|state|obs|observation)(from|id|idx|index|name)?"
    "|(from|source|src|origin)(state)?|(cur|curr|current|start|old|prev|previous)state",
    "action": "(id)?(a|act|action|decision|control)(id|idx|index|name|taken)?",
    "next_state": "(id)?(s|state|obs|observation)(to|next|prime|new|p|2)(id)?"
    "|ns|(next|new)(s|obs|observation)|(end|resulting)state"
    "|(to|next|new|successor|succ|target|dest|dst|destination)(state)?(id)?",
    "probability": "(trans|transition)?(p|pr|probs?|proba|probabilit(y|ies)|chance|likelihood)",
    "reward": "(immediate|expected)?(r|rew|rewards?|payoff)",
    "terminated": "(is|episode)?(term|done|ends?|ended|final|finished)(flag|state)?"
    "|(?!.*reward).*(termina|absorbing).*|(game|episode)over|endofepisode",
}
_FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "", "falsch", "faux", "falso"], False),
}
_NOTHING = "", "nan", "#n/a", "#ref!", "#value!"


def lists_outcomes(path: Path) -> bool:
    """Whether a file has the columns of an MDP, and not of a Q-table."""
    found = sheets.best_header(path, NAMES).columns.keys()
    return {"state", "action"} <= found and bool(found & {"next_state", "probability"})


def read(path: Path, reading: Reading) -> MDP:
    """Columns are found by name. It starts uniformly over the states that have an action."""
    header = sheets.best_header(path, NAMES)
    if missing := [name for name in list(NAMES)[:-1] if name not in header.columns]:
        raise QloomError(
            f"{path} has no column {missing[0]}; head its columns state, action, next_state, "
            "probability, reward and, if you wish, terminated"
        )
    sheets.check_header(path, header, NAMES)
    table = columns.read(path, header, ["probability", "reward"], optional=["terminated"])
    _check_other_columns(path, header)
    rows = np.zeros((len(table.numbers), 6))
    rows[:, 3:5] = np.transpose(values(table, header.delimiter, reading, "probability", "reward"))
    del table.columns["probability"], table.columns["reward"]  # most of the memory
    if "terminated" in table.columns:
        rows[:, 5] = _flags(table)
        table = _without_blank_ends(table, rows[:, 5] != 0)

    def build(fold: bool) -> MDP:
        states, (rows[:, 0], rows[:, 2]) = labelled(table, fold, "state", "next_state")
        actions, (rows[:, 1],) = labelled(table, fold, "action")
        return MDP.from_outcomes(str(path), states, actions, rows, None, rows=table.numbers)

    # Names match in any case, unless that merges rows which are whole without it.
    try:
        mdp = build(fold=True)
    except QloomError as error:
        try:
            mdp = build(fold=False)
        except QloomError:
            raise error from None
    dead_ends.check(table, mdp.state_labels, rows)
    return mdp


def values(table: Table, delimiter: str, reading: Reading, *names: str) -> list[Array]:
    """Some columns as numbers."""
    numbers = Numbers([table.columns[name].texts for name in names], delimiter, reading.decimal)
    found = []
    for name in names:
        try:
            found.append(numbers.read(table.columns[name].texts))
        except BadNumberError as error:
            table.refuse_cell(name, error.index, str(error))
    return found


def labelled(table: Table, fold: bool, *names: str) -> tuple[Labels, list[Array]]:
    """The labels that some columns share, and each column as indices."""
    spelt = {name: [as_label(text) for text in table.columns[name].texts] for name in names}
    uses: Counter[Label] = Counter()
    for name, labels in spelt.items():
        counts = np.bincount(table.columns[name].codes, minlength=len(labels)).tolist()
        for code, label in enumerate(labels):
            if counts[code] and isinstance(label, str) and label.casefold() in _NOTHING:
                table.refuse_cell(name, code, "is missing; fill it in")
            uses[label] += counts[code]
    for code, label in enumerate(spelt[names[0]]):
        if isinstance(label, str) and label[:1] == "#" and uses[as_label(label[1:])]:
            table.refuse_cell(names[0], code, "may be commented out; delete the row, or rename it")

    def key(label: Label) -> Label:
        return folded(label) if fold else label

    commonest = {key(label): label for label, used in reversed(uses.most_common()) if used}
    ordered = Labels.ordered(commonest.values())
    places = {key(label): at for at, label in enumerate(ordered.names)}
    return ordered, [
        np.array([places.get(key(label), 0) for label in labels])[table.columns[name].codes]
        for name, labels in spelt.items()
    ]


def _check_other_columns(path: Path, header: sheets.Header) -> None:
    """Refuse to ignore a column that may say which outcomes terminate."""
    if "terminated" in header.columns:
        return
    rows = sheets.head(path, header.delimiter)[header.row :]
    for at, name in enumerate(header.cells):
        cells = {cell.strip().casefold() for row in rows for cell in row[at : at + 1]} - {""}
        ignored = at not in header.columns.values() and not sheets.matches(".*trunc.*", name)
        if ignored and cells and cells <= {"true", "false"}:
            raise QloomError(
                f"{path}, row {header.row}: the column {name!r:.40} holds true and false; name it "
                "terminated if it marks an episode's end, or else delete it"
            )


def _flags(table: Table) -> Array:
    texts, codes = table.columns["terminated"]
    flags = [_FLAGS.get(str(as_label(text)).casefold()) for text in texts]
    if None in flags:
        table.refuse_cell("terminated", flags.index(None), "is neither true nor false; correct it")
    return np.asarray(np.array(flags)[codes])


def _without_blank_ends(table: Table, terminated: Array) -> Table:
    """An outcome that terminates need not name a next state: its own stands in."""
    own, after = table.columns["state"], table.columns["next_state"]
    blank = (
        np.array([text.strip().casefold() in (*_NOTHING, "na") for text in after.texts])[
            after.codes
        ]
        & terminated
    )
    if not blank.any():
        return table
    codes = np.where(blank, len(after.texts) + own.codes, after.codes)
    return table._replace(
        columns=table.columns | {"next_state": Column(after.texts + own.texts, codes)}
    )

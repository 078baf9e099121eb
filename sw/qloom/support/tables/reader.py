"""A Table from a text file, a workbook, a JSON file or a data frame."""

import csv
import io
import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from qloom.support.errors import QloomError, users_code
from qloom.support.tables.table import HEAD, TEXT, Table, matches

SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl"
MAX_ROWS = 1 << 24
_BLOCK = 512  # rows: few enough to die before the garbage collector has to walk them
_BODY = "q(table|values?|matrix)?|table|data|transitions|outcomes"  # a JSON key that holds a table
Rows = Iterable[Sequence[Any]]


def read(source: Any, sheet: str | None, decimal: str | None, room: Callable[..., int]) -> Table:
    """`source` is a Path, a frame or records. From the first rows, `room` limits the cells."""
    name = str(source) if isinstance(source, Path) else "the table"
    suffix = source.suffix.lower() if isinstance(source, Path) else ""
    with users_code(f"cannot read {name}", "save it again"):
        if suffix in SUFFIXES[:3]:
            return _delimited(name, _decoded(source), decimal, room)
        if suffix == ".xlsx":
            rows, headed, notes = _workbook(source, sheet), False, dict[str, str]()
        elif hasattr(source, "columns"):
            rows, headed, notes = _frame(source), True, {}
        else:
            rows, headed, notes = _nested(_json(source) if suffix else source)
        rows = list(rows)
        table = _table(name, ([*map(_text, row), ""] for row in rows), len(rows), room)
    levels = len(rows[0]) - len(source.columns) if hasattr(source, "columns") else 0
    return replace(table, headed=headed, notes=notes, levels=levels)


def _table(name: str, rows: Rows, height: int, room: Callable[..., int]) -> Table:
    """From at most `height` rows. Empty lines and empty margins are left out."""
    rows, cells, lengths, most = iter(rows), np.zeros((height, 0), TEXT), list[int](), 0
    while block := list(islice(rows, _BLOCK)):
        own, most = list(map(len, block)), most or room(block[:HEAD])
        width, start = max(1, cells.shape[1], *own), len(lengths)
        if height > MAX_ROWS or height * width > most:
            raise QloomError(f"{name} has over {MAX_ROWS:,} rows or {most:,} cells; give fewer")
        if width > cells.shape[1]:
            cells, before = np.zeros((height, width), TEXT), cells[:start]
            cells[:start, : before.shape[1]] = before
        if min(own) < width:
            block = [[*row, *[""] * (width - len(row))] for row in block]
        lengths += own
        flat = list(map(str.strip, chain.from_iterable(block)))
        cells.reshape(-1)[start * width : len(lengths) * width] = flat
    cells = cells[: len(lengths)]
    if not len(used := np.flatnonzero(cells.any(axis=0))):
        raise QloomError(f"{name} is empty; fill it")
    kept = (np.array(lengths) > 1) | (cells[:, 0] != "")
    cells, numbers = cells[:, used[0] : used[-1] + 1], np.arange(len(cells)) + 1
    table = Table(name, cells, numbers, np.array(lengths) - used[0])
    return table if kept.all() else table.rows(kept)


def _decoded(path: Path) -> str:
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "cp1252"])
    return found.unicode_markup or ""


def _delimited(name: str, text: str, decimal: str | None, room: Callable[..., int]) -> Table:
    delimiter = _delimiter(text[: 1 << 20].splitlines()[: 3 * HEAD], decimal)
    if re.search(r"[\r\n]\(", text[: 1 << 16]):  # tuples that were printed with no quotes
        text = re.sub(r'(?m)^(\([^()"\n]*,[^()"\n]*\))(?=[, ])', r'"\1"', text)
    file = io.TextIOWrapper(io.BytesIO(text.rstrip("\x1a").encode()), "utf-8", newline="")
    height = text.count("\n") + text.count("\r") - text.count("\r\n") + 1
    del text
    lines = map(str.strip, file) if delimiter == " " else file
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return replace(_table(name, reader, height, room), delimiter=delimiter)
    except csv.Error as error:
        fault = f"{error}; check the quotes here and above"
        raise QloomError(f"{name}, row {reader.line_num}: {fault}") from error


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The one that splits the lines most evenly. With none, cells are set apart by spaces."""
    lines = [line.strip(" ") for line in lines if line.strip()]
    spaced = any(
        re.fullmatch(r"(\S+ +)*?-?\d+,\d+ +(\S+ +)*?-?\d+,\d+[^,]*", one[:200]) for one in lines
    )

    def evenness(delimiter: str) -> float:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
        if delimiter == " " or 2 * widths[-7:].count(1) > len(widths[-7:]):
            return delimiter == " " and 2 * widths.count(1) < len(widths)
        split = Counter(width for width in widths if width > 1)
        return (split.total() + max(split.values(), default=0)) * (1 if delimiter == "," else 1.3)

    return max("\t;| " if spaced or decimal == "comma" else "\t;,| ", key=evenness)


def _workbook(path: Path, sheet: str | None) -> Rows:
    import openpyxl

    def sheets(results: bool) -> dict[str, list[Any]]:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=results)
        return {one.title: list(one.values) for one in book if sheet in (None, one.title)}

    found = sheets(False)
    for title, rows in list(found.items()):  # a sheet of notes has no row of several cells
        if len(found) > 1 and all(len(row) - row.count(None) < 2 for row in rows):
            del found[title]
    if len(found) != 1:
        choices = " or ".join(f"--sheet {shlex.quote(title)}" for title in found)
        fault = f"several sheets; give {choices}" if found else f"no sheet {sheet!r}; name another"
        raise QloomError(f"{path} has {fault}")
    ((title, rows),) = found.items()
    if not any(str(cell)[:1] == "=" for row in rows for cell in row):
        return rows
    # A formula that was never calculated stays as text, so that it is not taken for a blank.
    pairs = map(zip, rows, sheets(True)[title])
    return ([cell if result is None else result for cell, result in row] for row in pairs)


def _frame(frame: Any) -> Rows:
    """As pandas would write it, but without an index that only numbers the rows."""
    heads, rows = list(frame.columns), np.asarray(frame).tolist()
    if all(isinstance(head, tuple) and head[:-1] == heads[0][:-1] for head in heads):
        heads = [head[-1] if isinstance(head[0], str) else head for head in heads]  # as unstacked
    index = getattr(frame, "index", range(len(rows)))
    names = list(getattr(index, "names", [None]))
    if names == [None] and list(index) == list(range(len(rows))):
        return [heads, *rows]
    keys: Any = index if len(names) > 1 else zip(index)
    return [[*names, *heads], *([*key, *row] for key, row in zip(keys, rows, strict=True))]


def _json(path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError(
                f"the key {Counter(key for key, _ in pairs).most_common()[0][0]} twice"
            )
        return found

    load, text = (
        json.JSONDecoder(object_pairs_hook=unique, parse_constant=str).decode,
        _decoded(path),
    )
    lines = filter(str.strip, text.split("\n"))
    return list(map(load, lines)) if path.suffix.lower() == ".jsonl" else load(text)


def _nested(data: Any) -> tuple[Rows, bool, dict[str, str]]:
    """The rows of a list or a dict of lists or dicts, whether they have a header, and the rest."""
    beside: dict[str, Any] = {}
    for key, body in data.items() if isinstance(data, Mapping) else ():
        if matches(_BODY, str(key)) and any(map(_is_row, _items(body).values())):
            data, beside = body, {name: one for name, one in data.items() if name != key}
    if isinstance(data, list) and all(map(_is_row, _items(data and data[0]).values() or [0])):
        cube = np.array(data, float)  # an array with several axes for the state
        data = {at: cube[at] for at in np.ndindex(cube.shape[:-1])}
    if not data or not all(map(_is_row, _items(data).values() or [0])):
        raise ValueError("it does not hold a list or an object for each row")
    rows = list(map(_items, _items(data).values()))
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [list(map(row.get, keys)) for row in rows]
    listed = not isinstance(next(iter(_items(data).values())), Mapping)
    heads = (beside.pop("columns", None) or beside.pop("actions", None)) if listed else None
    index = list(data) if isinstance(data, Mapping) else beside.pop("index", None)
    index = index or (beside.pop("states", None) if listed else None)
    if headed := bool(heads or index or not listed):
        cells.insert(0, heads or keys)
    if index:
        cells = [[key, *row] for key, row in zip(["", *index], cells, strict=True)]
    return cells, headed, {key: _text(one)[:60] for key, one in beside.items() if key != "schema"}


def _is_row(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple | np.ndarray)


def _items(row: Any) -> Mapping[Any, Any]:
    return row if isinstance(row, Mapping) else dict(enumerate(row if _is_row(row) else ()))


def _text(value: Any) -> str:
    """A missing value is blank."""
    text = str(value.tolist() if isinstance(value, np.ndarray) else value)
    return "" if text in ("None", "nan", "<NA>") and not isinstance(value, str) else text

"""A table with a row for each scan, read as labels and numbers."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.plan import Rename
from skinoct.stats.spelling import natural_key, spelling_key, usual_spellings
from skinoct.tables.numbers import TWO_READINGS, typed_number
from skinoct.tables.typed import COMMON_ALIASES, MISSING, NoHeader, Row, plain_name, read_table

ALIASES = {
    **COMMON_ALIASES,
    **dict.fromkeys(("timepoint", "time_point"), "visit"),
    **dict.fromkeys(("rep", "replicate", "repetition"), "repeat"),
}
MISSED = "missed"
MOST_LISTED = 20
# The attributes of a table that give its columns' headings as they were typed, and its columns of calipers and scores.
HEADINGS, MARKS = "headings", "marks"
STATUSES = {"ok", "flagged", "not_measurable", "excluded", "failed", MISSED}
# "None" is a treatment, or a level of a covariate.
BLANKS = frozenset(MISSING) - {"none"}
NO_NUMBERS = frozenset((*MISSING, ".", "\N{EN DASH}", "\N{EM DASH}"))


def listed(names: Iterable[str]) -> str:
    names = [name or "empty cells" for name in names]
    return ", ".join(names[:MOST_LISTED]) + (" and others" if len(names) > MOST_LISTED else "")


def read_tidy(path: Path, wanted: Sequence[str]) -> pd.DataFrame:
    """A typed table as text, indexed by its rows' numbers. Its header is the row that names one of `wanted`."""
    try:
        rows = read_table(path, {}, [[plain_name(name) for name in wanted]])
    except NoHeader:
        # If it is a table of some other measure, a later message can list its columns.
        rows = read_table(path, {}, [("subject", "visit", "treatment", "scan", *map(plain_name, wanted))])
    if not rows:
        raise InputError(f"{path}: it has no rows under its header")
    cells = [{name: _unambiguous(row, cell) for name, cell in row.cells.items()} for row in rows]
    table = pd.DataFrame(cells, pd.Index([row.line for row in rows], name="row"), dtype=object)
    return table.rename(columns=rows[0].headings)


def _unambiguous(row: Row, cell: str) -> str:
    """1,100 and 1.100 are read by the whole table's decimal mark, which a single column may not show."""
    if row.decimal_mark and TWO_READINGS.fullmatch(cell) and not row.decimal_mark == cell[-4] == ".":
        return f"{typed_number(cell, row.decimal_mark):g}"
    return cell


def with_missed(table: pd.DataFrame, missed: Sequence[Mapping[str, str]], headings: Mapping[str, str]) -> pd.DataFrame:
    """Add to a table of measurements a row for each row of the visit log that named no file, and the log's headings."""
    if missed:
        rows = pd.DataFrame(missed, dtype=object).assign(**{"": MISSED})
        rows = rows.rename(columns={name: f"manifest_{name}" for name in columns.OWN} | {"": "status"})
        table = pd.concat([table, rows], ignore_index=True)
    table.attrs[HEADINGS] = dict(headings)
    return table


class Log:
    """Columns go by their plain names, and "" is a blank one. Labels get one spelling each, except in `exact`."""

    def __init__(self, table: pd.DataFrame, renames: Iterable[Rename] = (), exact: str = "") -> None:
        plain = [plain_name(str(name)) for name in table.columns]
        self.names = [name if ALIASES.get(name) in plain else ALIASES.get(name, name) for name in plain]
        if twice := [name for name, count in Counter(self.names).items() if name and count > 1]:
            raise InputError(f"two of the table's columns both mean {twice[0]}; remove or rename one")
        self.table = table.set_axis(self.names, axis=1)
        self.headings = dict(zip(self.names, map(str, table.columns), strict=True)) | table.attrs.get(HEADINGS, {})
        self.marks: list[str] = table.attrs.get(MARKS, [])
        self.renames, self.exact = list(renames), exact
        self._kept = [True] * len(table)
        self._labels: dict[str, list[str]] = {"": [""] * len(table)}

    def __len__(self) -> int:
        return sum(self._kept)

    def only(self, kept: Iterable[bool]) -> Log:
        """Some of its rows, with their labels spelt as in the whole."""
        part, wanted = copy.copy(self), iter(kept)
        part._kept = [now and bool(next(wanted)) for now in self._kept]
        return part

    def column(self, name: str) -> str | None:
        """The column that a typed name stands for."""
        plain = plain_name(name)
        return next((each for each in (plain, ALIASES.get(plain)) if each and each in self.names), None)

    @property
    def has_statuses(self) -> bool:
        """Whether `status` is skinoct's, and not a log's own column of that name."""
        return "status" in self.names and {label.lower() for label in self._all("status")} - {""} <= STATUSES

    @property
    def typed_columns(self) -> list[str]:
        """These are the columns that people filled in. In a table of their own, `skin` or `reason` may be one."""
        is_ours = self.has_statuses
        own = {
            "scan",
            *self.marks,
            *(name for name, column in columns.OWN.items() if is_ours or column.digits is not None),
        }
        return [name for name in self.names if name and name not in own]

    def named(self, column: str) -> str:
        """Return a column's heading as it was typed."""
        return self.headings.get(self.column(column) or "", column)

    def labels(self, column: str) -> list[str]:
        """Blank where the table has no such column."""
        return list(compress(self._all(column), self._kept))

    def _all(self, column: str) -> list[str]:
        if column not in self._labels:
            texts = self.texts(column) if column in self.names else self._labels[""]
            exact = column in (self.exact, "scan", "file")
            if not exact:
                texts = ["" if text.casefold() in BLANKS else text for text in texts]
            key = str if exact else spelling_key
            if meant := {key(each.typed): each.meant for each in self.renames if self.column(each.column) == column}:
                renamed = {text: meant.get(key(text), text) for text in set(texts)}
                texts = [renamed[text] for text in texts]
            self._labels[column] = texts if exact else list(map(usual_spellings(texts).__getitem__, texts))
        return self._labels[column]

    def texts(self, column: str) -> list[str]:
        """Of the whole table, as typed."""
        cells = self.table[column]
        return ["" if gone else _text(cell) for cell, gone in zip(cells.tolist(), cells.isna().tolist(), strict=True)]

    def levels(self, column: str) -> list[str]:
        return sorted(set(self.labels(column)) - {""}, key=lambda label: (natural_key(label), label))

    def label(self, column: str, typed: str) -> str | None:
        """The level that a typed label stands for."""
        levels = set(self._all(column))
        alike = (level for level in sorted(levels) if spelling_key(level) == spelling_key(typed))
        return typed if typed in levels else next(alike, None)

    def keys(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        return list(zip(*map(self.labels, names), strict=True)) if names else [()] * len(self)

    def sets(self, column: str, within: Sequence[str]) -> dict[tuple[str, ...], set[str]]:
        """The labels that a column has for each combination of the labels of others, where it has any."""
        found = defaultdict(set)
        for key, label in zip(self.keys(within), self.labels(column), strict=True):
            if label:
                found[key].add(label)
        return dict(found)

    def varies(self, column: str, within: Sequence[str]) -> float:
        """The share of those combinations that have more than one label."""
        sets = self.sets(column, within)
        return sum(len(labels) > 1 for labels in sets.values()) / max(len(sets), 1)

    def row_names(self) -> list[str]:
        """What to call each row in a message: its scan, or its number."""
        numbers = self.table.index if self.table.index.name == "row" else range(1, len(self.table) + 1)
        named = zip(self.labels("scan"), self.labels("file"), compress(numbers, self._kept), strict=True)
        return [scan or file or f"row {number}" for scan, file, number in named]

    def is_numeric(self, column: str) -> bool:
        """Whether most of its filled cells are numbers."""
        filled = Counter(text for text in self.labels(column) if text.casefold() not in NO_NUMBERS)
        return 2 * sum(count for text, count in filled.items() if _is_number(text)) > filled.total()

    def numbers(self, column: str, excused: Sequence[bool] | None = None) -> NDArray[np.float64]:
        """NaN where blank or absent. Any other text is an error, except in the rows that are `excused`."""
        if column not in self.names:
            return np.full(len(self), np.nan)
        if pd.api.types.is_numeric_dtype(self.table[column]):
            values = self.table[column].to_numpy(float, na_value=np.nan)[self._kept]
            if not np.isinf(values).any():
                return values
        values = np.full(len(self), np.nan)
        for index, text in enumerate(compress(self.texts(column), self._kept)):
            try:
                values[index] = _number(text)
            except ValueError as error:
                if excused is None or not excused[index]:
                    raise InputError(
                        f"{self.row_names()[index]}: {column} is {text!r}, which {error}; correct it, or leave it empty"
                    ) from None
        return values


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _number(text: str) -> float:
    value = math.nan if text.casefold() in NO_NUMBERS else typed_number(text, None)
    if math.isinf(value):
        raise ValueError("is not a finite number")
    return value


def _is_number(text: str) -> bool:
    try:
        _number(text)
    except ValueError:
        return bool(TWO_READINGS.fullmatch(text))
    return True

"""Putting cells and the scans' own fields together as a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

import pandas as pd

from skinoct.columns import Column
from skinoct.study.results.cache import Columns
from skinoct.study.state.records import Cell

# The long tables are written in parts of about this many cells, so that a large study is never held whole.
CELLS_IN_A_PART = 4_000_000


def with_fields(
    fields: Sequence[Sequence[str]], headings: Sequence[str], rows_each: Sequence[int], cells: Mapping[str, pd.Series]
) -> pd.DataFrame:
    """A table in which each scan's `fields` stand before each of its rows of `cells`."""
    own = pd.DataFrame(fields, columns=list(headings), dtype=object)
    own = own.loc[own.index.repeat(list(rows_each))].reset_index(drop=True)
    return pd.concat([own, pd.DataFrame(dict(cells), own.index)], axis=1)


def series_of(column: Column, cells: Sequence[Cell]) -> pd.Series:
    """A column's cells with its declared type. Missing text is empty, and a missing number is NaN."""
    if column.digits is None:
        return pd.Series([cell or "" for cell in cells], dtype=object)
    return pd.Series(cells, dtype=int if column.name == "frame" else float)


def in_parts(
    names: Sequence[str], table_of: Callable[[str], Columns], cells_each: int, always: Sequence[str] = ()
) -> Iterator[tuple[dict[str, int], Columns]]:
    """Some scans at a time: how many rows each has, and their cells in each column that any scan at all has."""
    step = max(CELLS_IN_A_PART // cells_each, 1)

    @lru_cache(maxsize=1)
    def part(start: int) -> dict[str, Columns]:
        return {name: table_of(name) for name in names[start : start + step]}

    starts = range(0, max(len(names), 1), step)
    present = {column for start in reversed(starts) for table in part(start).values() for column in table}
    for tables in map(part, starts):
        counts = {name: max(map(len, table.values()), default=0) for name, table in tables.items()}
        yield counts, {column: _joined(tables, counts, column) for column in present.union(always)}


def _joined(found: Mapping[str, Columns], counts: Mapping[str, int], column: str) -> list[Cell]:
    """One column of each scan's rows, empty in those of a scan that lacks it."""
    return [cell for name, table in found.items() for cell in table.get(column) or [None] * counts[name]]

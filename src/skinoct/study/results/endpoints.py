"""A study's table as its statistics read it: with outlines in place of whole scans, and choices as numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.errors import InputError
from skinoct.outlines import EVERYTHING_ELSE
from skinoct.stats.log import MARKS, with_missed
from skinoct.stats.plan import Plan
from skinoct.study.results.folder import Results
from skinoct.study.state.marks import Score, declared
from skinoct.tables.numbers import as_numbers
from skinoct.tables.typed import plain_name

FROM_THE_WORST = ("failed", "excluded", "not_measurable", "flagged", "ok")


def outline_named(results: Results, name: str) -> str:
    return declared(name, (*results.marks.outlines, EVERYTHING_ELSE), "outline")


def trial_table(results: Results, plan: Plan) -> pd.DataFrame:
    """Make the table that a plan is followed on. It has a row for each scan, and then the visits that were missed."""
    table = results.table
    if len(plan.outlines) > 2:
        raise InputError("the plan can have one outline, or two to compare within each scan")
    if parts := [_within(results, table, outline_named(results, name)) for name in plan.outlines]:
        table = parts[0] if len(parts) == 1 else _compared(parts[0], parts[1], plan.log_scale)
    headings = {name: column.heading for name, column in results.mark_columns.items()}
    for score in results.marks.scores:
        if score.choices:
            numbers, headings[score.column.name] = _numbered(score)
            table[score.column.name] = table[score.column.name].map(numbers).astype(float)
    table = with_missed(table, results.missed, results.headings | headings)
    table.attrs[MARKS] = list(headings)
    return table


def _within(results: Results, table: pd.DataFrame, outline: str) -> pd.DataFrame:
    """Put one outline's figures in place of the scans'. A scan in which it was not drawn has none."""
    rows = results.outlines.query("outline == @outline").set_index("scan").reindex(table["scan"]).set_axis(table.index)
    own = [name for name in dict.fromkeys((*table, *rows)) if name in columns.OWN]
    figures = {name: rows.get(name, np.nan) for name in own if columns.OWN[name].digits is not None}
    return table.assign(**figures, **{name: rows[name].fillna(table[name]) for name in ("status", "reason")})


def _compared(first: pd.DataFrame, second: pd.DataFrame, ratios: Sequence[str]) -> pd.DataFrame:
    """Give the first outline's figures minus the second's, or over them. A scan counts only if both would."""
    table = first.copy()
    for column in (columns.OWN[name] for name in first.select_dtypes("number") if name in columns.OWN):
        one, other = first[column.name], second[column.name]
        if column.name.endswith("coverage"):
            table[column.name] = np.minimum(one, other)
        elif column.name in map(plain_name, ratios):
            offset = first.get(column.offset or "", 0)
            table[column.name] = (one - offset) / (other - offset)
        elif column.name != "refractive_index" and not column.name.endswith(("step_um", "at_um")):
            table[column.name] = one - other
    statuses = zip(first["status"], second["status"], strict=True)
    return table.assign(status=[min(both, key=FROM_THE_WORST.index) for both in statuses])


def _numbered(score: Score) -> tuple[dict[str, float], str]:
    """Give the number that stands for each of a score's choices, and a heading that says so."""
    numbers = as_numbers(score.choices)
    if numbers and not any(isinstance(number, str) for number in numbers):
        return dict(zip(score.choices, map(float, numbers), strict=True)), score.name
    if len(score.choices) == 2:
        return dict(zip(score.choices, (100, 0), strict=True)), f"{score.name} (% {score.choices[0]})"
    return {choice: at for at, choice in enumerate(score.choices)}, f"{score.name} (steps from {score.choices[0]})"

"""Working out a trial's design from its visit log, and refusing a log whose gaps would bias the result."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from skinoct.errors import InputError
from skinoct.io.kinds import natural_order
from skinoct.tables.typed import folded

UNIT = ["subject", "site", "side"]
ARM = ["group", "treatment"]
CELL = [*UNIT, *ARM, "visit"]
BASELINES = ("baseline", "base", "bl", "pre", "before")
CONTROLS = ("placebo", "vehicle", "control", "untreated", "sham", "none", "healthy")
# What a log says under treatment before any has started.
NOT_YET = ("", "none", "na", "n/a", "-", "untreated", *BASELINES)
AGAIN = "and run `skinoct measure` again"


def ordered_visits(visits: Sequence[str], baseline: str | None) -> list[str]:
    """The baseline first. It is not guessed unless its name says so, or the names differ only in a number or ISO date.

    Examples
    --------
    >>> ordered_visits(["week 10", "week 2", "Baseline"], None), ordered_visits(["v10", "v2"], None)
    (['Baseline', 'week 2', 'week 10'], ['v2', 'v10'])
    """
    ordered = _natural(visits)
    named = [visit for visit in ordered if folded(visit) in ([folded(baseline)] if baseline else BASELINES)]
    forms = {re.sub(r"^\d{4}-\d\d-\d\d.*|(?<!-)\d+", "#", folded(visit), count=1) for visit in ordered}
    if len(named) == 1:
        return named + [visit for visit in ordered if visit != named[0]]
    if baseline or len(forms) > 1:
        raise InputError(f"cannot tell which visit is the baseline; give --baseline one of {', '.join(ordered[:20])}")
    return ordered


def _natural(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: natural_order(Path(f"_{name.replace('/', '_')}")))


def levels_of(column: "pd.Series[str]", control: str | None) -> list[str]:
    """The control first."""
    names = _natural(list(column.unique()))
    return sorted(names, key=lambda name: (folded(name) != folded(control or "?"), folded(name) not in CONTROLS))


def check_filled(scans: pd.DataFrame, column: str, within: str | None = None) -> None:
    """A column is filled on every row or on none, in the whole table or for each value of `within`."""
    empty = scans[column] == ""
    wrong = empty & ~(empty.groupby(scans[within]).transform("all") if within else pd.Series(empty.all(), scans.index))
    if wrong.any():
        raise InputError(
            f"{scans['scan'][wrong].iloc[0]} has no {column}, though other scans have; fill it in, {AGAIN}"
        )


def completed(scans: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A subject's group may be given only once, as in a merged cell. A baseline that has no treatment yet joins the arm
    that its site and side are later in; if they are later in several, it is left with none, and serves them all."""
    groups = scans["group"].mask(scans["group"] == "").groupby(scans["subject"])
    scans = scans.assign(group=scans["group"].mask(groups.transform("nunique") == 1, groups.transform("first")))
    early = scans["visit"] == baseline
    later = scans["treatment"].where(~early).groupby([scans[name] for name in UNIT])
    waiting = early & scans["treatment"].map(folded).isin(NOT_YET)
    treatment = scans["treatment"].mask(waiting & (later.transform("nunique") == 1), later.transform("first"))
    for column, within in (("site", None), ("side", "site"), ("group", None)):
        check_filled(scans, column, within)
    check_filled(scans if early.all() else scans[~early], "treatment")
    shared = waiting & (later.transform("nunique") > 1) & ~scans["treatment"].isin(scans["treatment"][~early])
    return scans.assign(treatment=treatment.mask(shared, ""))


def is_crossover(scans: pd.DataFrame) -> bool:
    """Whether most sites go from one treatment to another. If only a few do, it is taken for a slip in the log."""
    switched, followed = [], 0
    for (subject, *_), own in scans[scans["treatment"] != ""].groupby(UNIT):
        given = [set(each) for _, each in own.groupby("visit", observed=True)["treatment"]]
        followed += len(given) > 1
        switched += [subject] * any(first.isdisjoint(second) for first, second in combinations(given, 2))
    if 0 < len(switched) < followed / 2:
        raise InputError(
            f"subject {switched[0]} changes treatment between visits, and most do not; correct it, {AGAIN}"
        )
    return bool(switched)

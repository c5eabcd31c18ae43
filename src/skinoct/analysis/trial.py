"""A trial's tables, from a row a scan: means, changes from baseline, and the differences between arms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skinoct.analysis.inference import difference, interval, repeatability
from skinoct.analysis.mixed import mixed_model
from skinoct.errors import InputError
from skinoct.io.kinds import natural_order
from skinoct.io.table import folded

UNIT = ["subject", "site", "side"]
ARM = ["group", "treatment"]
CELL = [*UNIT, *ARM, "visit"]
BASELINES = ("baseline", "base", "bl", "pre", "before")
CONTROLS = ("placebo", "vehicle", "control", "untreated", "sham", "none", "healthy")


@dataclass(frozen=True)
class Rule:
    """Which scans count. An identical copy of another scan never does."""

    statuses: tuple[str, ...] = ("ok", "flagged")
    least_coverage: float = 0.5

    def __str__(self) -> str:
        return (
            f"A scan counts if its status is {' or '.join(self.statuses)}, its coverage is at least "
            f"{self.least_coverage:g}, and it is not a copy of another."
        )

    def outcomes(self, scans: pd.DataFrame) -> "pd.Series[str]":
        """`counted`, or why not."""
        reasons: list[Any] = [
            (~scans["status"].isin(self.statuses), scans["status"]),
            (scans["duplicate_of"] != "", "copy"),
            (scans["coverage"].fillna(0) < self.least_coverage, "low_coverage"),
            (scans["value"].isna(), "no_value"),
        ]
        return pd.Series("counted", scans.index).case_when(reasons)


@dataclass(frozen=True)
class Trial:
    tables: dict[str, pd.DataFrame]
    visits: list[str]
    notes: list[str]


def analyse(scans: pd.DataFrame, rule: Rule, baseline: str | None = None, control: str | None = None) -> Trial:
    """`scans` has the text columns of `CELL`, `status` and `duplicate_of`, and the numbers `coverage` and `value`."""
    visits = ordered_visits(list(scans["visit"].unique()), baseline)
    scans = _with_baselines_in_their_arm(scans, visits[0]).assign(outcome=rule.outcomes(scans))
    scans["visit"] = pd.Categorical(scans["visit"], visits)
    if control and folded(control) not in {folded(name) for factor in (*ARM, "side") for name in scans[factor]}:
        raise InputError(f"--control {control}: no treatment, group or side has that name")
    counted = scans[scans["outcome"] == "counted"]
    if counted.empty:
        raise InputError(f"no scan counts. {rule} See measurements.csv, or change --status or --min-coverage")
    cells = counted.groupby(CELL, observed=True)["value"].agg(repeats="size", value="mean").reset_index()
    first = cells[cells["visit"] == visits[0]].set_index(UNIT + ARM)["value"].rename("baseline")
    cells["change"] = (cells["value"] - cells.join(first, on=UNIT + ARM)["baseline"]).where(cells["visit"] != visits[0])

    of = "change" if len(visits) > 1 else "value"
    repeats = counted.assign(cell=counted.groupby(CELL, observed=True).ngroup()).set_index("cell")
    model, notes = mixed_model(cells, visits, {name: _levels(cells[name], control) for name in (*ARM, "site")})
    tables = {
        "differences": pd.DataFrame(_differences(cells.dropna(subset=of), of, control)),
        "changes": _means(cells.dropna(subset="change"), "change"),
        "means": _means(cells, "value").drop(columns="p"),
        "mixed_model": model,
        "repeatability": pd.DataFrame(
            {"site": site, **repeatability(each["value"])} for site, each in repeats.groupby("site")
        ),
        "accounting": _accounting(scans),
        "subjects": cells,
    }
    return Trial(tables, visits, notes)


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


def _levels(column: "pd.Series[str]", control: str | None) -> list[str]:
    """The control first."""
    names = _natural(list(column.unique()))
    return sorted(names, key=lambda name: (folded(name) != folded(control or "?"), folded(name) not in CONTROLS))


def _with_baselines_in_their_arm(scans: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A log may leave the treatment empty, or say "none", before it starts. Such a scan joins its site's later arm."""
    early = scans["visit"] == baseline
    later, before = (scans["treatment"].where(part).groupby([scans[name] for name in UNIT]) for part in (~early, early))
    joins = early & (later.transform("nunique") == 1) & (before.transform("nunique") == 1)
    return scans.assign(treatment=scans["treatment"].mask(joins, later.transform("first")))


def _by_subject(cells: pd.DataFrame, of: str) -> pd.DataFrame:
    return cells.groupby("subject")[[of]].mean()


def _means(cells: pd.DataFrame, of: str) -> pd.DataFrame:
    keys = ["site", *ARM, "visit"]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | interval(_by_subject(each, of)).to_dict("index")[of]
        for key, each in cells.groupby(keys, observed=True)
    )


def _differences(cells: pd.DataFrame, of: str, control: str | None) -> Iterator[dict[Any, Any]]:
    """Each treatment against the control, over all groups and within each; and groups likewise. Failing both, sides."""
    factors = [name for name in ("treatment", "group") if cells[name].nunique() > 1] or ["side"]
    if len(factors) == 2 and cells.groupby(ARM).ngroups == cells["group"].nunique() == cells["treatment"].nunique():
        factors.pop()  # two names for one thing
    for (site, visit), at_visit in cells.groupby(["site", "visit"], observed=True):
        for factor in factors:
            strata = [("all", at_visit)]
            for other in set(factors) - {factor}:
                strata += [(f"{other} {name}", part) for name, part in at_visit.groupby(other)]
            for within, part in strata:
                reference, *others = _levels(part[factor], control)
                for level in others:
                    found = difference(*(_by_subject(part[part[factor] == name], of) for name in (level, reference)))
                    place = {"site": site, "visit": visit, "of": of, "factor": factor, "within": within}
                    yield place | {"level": level, "reference": reference} | found.to_dict("index")[of]


def _accounting(scans: pd.DataFrame) -> pd.DataFrame:
    """`missing` is the sites of subjects that have a scan at some visit, and none listed at this one."""
    rows = []
    for arm, own in scans.groupby(ARM):
        for visit, each in own.groupby("visit", observed=False):
            counts = (
                each["outcome"].value_counts().reindex(sorted({"counted", "excluded", *scans["outcome"]}), fill_value=0)
            )
            missing = own.groupby(UNIT).ngroups - each.groupby(UNIT).ngroups
            rows.append(
                dict(zip(ARM, arm, strict=True)) | {"visit": visit, "scans": len(each), **counts, "missing": missing}
            )
    return pd.DataFrame(rows)

"""A trial's tables, from a row a scan: means, changes from baseline, and the differences between arms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats.design import ARM, CELL, UNIT, check_filled, completed, is_crossover, levels_of, ordered_visits
from skinoct.stats.inference import difference, interval, repeatability
from skinoct.stats.mixed import mixed_model
from skinoct.tables.typed import folded

# Past this share of followed-up sites with no baseline listed, the visits are not what they were taken for.
MOST_WITHOUT_BASELINE = 0.34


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
    """`scans` has the text columns of `CELL`, `scan`, `status` and `duplicate_of`, and the numbers `coverage` and
    `value`."""
    check_filled(scans, "visit")
    visits = ordered_visits(list(scans["visit"].unique()), baseline)
    scans = completed(scans, visits[0]).assign(outcome=rule.outcomes(scans))
    scans["visit"] = pd.Categorical(scans["visit"], visits)
    crossover, factors = is_crossover(scans), _factors(scans)
    if control and folded(control) not in {folded(name) for factor in factors for name in scans[factor]}:
        raise InputError(f"--control {control}: no {' or '.join(factors)} has that name")
    listed = (scans["visit"] == visits[0]).groupby([scans[name] for name in UNIT]).any()
    if not baseline and 1 - listed.mean() > MOST_WITHOUT_BASELINE:
        raise InputError(
            f"only {listed.sum()} of {len(listed)} sites have a scan at {visits[0]}; name each visit alike for every "
            "subject, not by its date, or confirm it with --baseline"
        )
    counted = scans[scans["outcome"] == "counted"]
    if counted.empty:
        raise InputError(f"no scan counts. {rule} See measurements.csv, or change --status or --min-coverage")
    cells = _cells(counted, visits[0])
    of = "value" if len(visits) == 1 or (crossover and cells["change"].isna().all()) else "change"
    compared = cells.dropna(subset=of)
    differences = pd.DataFrame(_differences(compared.assign(visit="") if crossover else compared, factors, of, control))

    levels = {name: levels_of(cells[name][cells[name] != ""], control) for name in (*ARM, "site")}
    model, notes = mixed_model(cells, visits, levels, interactions=not crossover)
    if crossover:
        notes.append(
            "This is a crossover, so treatments are compared over all visits. The mixed model allows for period."
        )
    if of == "change" and (lost := cells[cells["change"].isna() & (cells["visit"] != visits[0])]["subject"].nunique()):
        notes.append(f"{lost} of {cells['subject'].nunique()} subjects have a later scan with no baseline that counts.")
    if differences.empty:
        notes.append("Nothing was compared: that needs two treatments, groups or sides, in columns of those names.")
    repeats = counted.assign(cell=counted.groupby(CELL, observed=True).ngroup()).set_index("cell")
    tables = {
        "differences": differences,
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


def _cells(counted: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each set of repeats' mean, and its change from the baseline of its own arm or else the one that arms share."""
    cells = counted.groupby(CELL, observed=True)["value"].agg(repeats="size", value="mean").reset_index()
    early = cells["visit"] == baseline
    first = cells[early].set_index(UNIT + ARM)["value"].rename("start")
    own, shared = (each.join(first, on=UNIT + ARM)["start"] for each in (cells, cells.assign(treatment="")))
    return cells.assign(change=(cells["value"] - own.fillna(shared)).where(~early))


def _factors(scans: pd.DataFrame) -> list[str]:
    """What there is to compare: treatments and groups or, failing both, sides."""
    given = scans[scans["treatment"] != ""] if (scans["treatment"] != "").any() else scans
    factors = [name for name in ("treatment", "group") if given[name].nunique() > 1] or ["side"]
    alike = given.groupby(ARM).ngroups == given["group"].nunique() == given["treatment"].nunique()
    return factors[:1] if alike else factors


def _by_subject(cells: pd.DataFrame, of: str) -> pd.DataFrame:
    return cells.groupby("subject")[[of]].mean()


def _means(cells: pd.DataFrame, of: str) -> pd.DataFrame:
    keys = ["site", *ARM, "visit"]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True)) | interval(_by_subject(each, of)).to_dict("index")[of]
        for key, each in cells.groupby(keys, observed=True)
    )


def _differences(cells: pd.DataFrame, factors: list[str], of: str, control: str | None) -> Iterator[dict[Any, Any]]:
    """Each level of a factor against its control: over everyone, and within each level of the other factor."""
    for (site, visit), at_visit in cells.groupby(["site", "visit"], observed=True):
        for factor in factors:
            strata = [("all", at_visit)]
            for other in set(factors) - {factor}:
                strata += [(f"{other} {name}", part) for name, part in at_visit.groupby(other)]
            for within, part in strata:
                reference, *others = levels_of(part[factor], control)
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

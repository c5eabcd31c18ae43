"""The plain tables, with no model: means, changes, t and rank tests, and repeatability. The subject is the unit."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from skinoct.stats.counting import COUNTED
from skinoct.stats.endpoint import CELL, Endpoint
from skinoct.stats.inference import by_first_level, difference, interval, rank_test, repeatability
from skinoct.stats.spelling import natural_key
from skinoct.stats.suggesting import controls_first

KEYS = ["part", "group", "treatment", "visit"]
MEANS = ["site", "group", "treatment", "visit", "subjects", "mean", "sd", "low", "high"]
PERCENTS = {"mean": "percent", "low": "percent_low", "high": "percent_high"}
DIFFERENCES = ["site", "visit", "of", "factor", "within", "level", "reference", "subjects", "difference", "low", "high"]
DIFFERENCES += ["p", "test", "p_rank", "rank_test"]
SUBJECTS = ["subject", "site", "side", "group", "treatment", "visit", "repeats", "value", "change"]


def in_visit_order(table: pd.DataFrame, visits: Sequence[str], before: Sequence[str]) -> pd.DataFrame:
    """Sorted by the columns `before`, and then by visit."""
    positions = table["visit"].map({visit: position for position, visit in enumerate(visits)})
    return table.assign(position=positions).sort_values([*before, "position"], kind="stable", ignore_index=True)[
        table.columns
    ]


def intervals(cells: pd.DataFrame, of: str, keys: Sequence[str]) -> pd.DataFrame:
    """The mean of subjects' means, with its interval, for each combination of `keys`."""
    known = cells.dropna(subset=of)
    if known.empty:
        return pd.DataFrame(columns=[*keys, "subjects", "mean", "sd", "low", "high", "p"])
    by_subject = known.groupby([*keys, "subject"])[of].mean().unstack("subject").T
    return interval(by_subject).reset_index()


def tested_means(endpoint: Endpoint) -> pd.DataFrame:
    table = intervals(endpoint.cells, "value", KEYS)
    return in_visit_order(table, endpoint.design.plan.visits, KEYS[:-1]).rename(columns={"part": "site"})


def means(endpoint: Endpoint) -> pd.DataFrame:
    return tested_means(endpoint)[MEANS]


def changes(endpoint: Endpoint) -> pd.DataFrame:
    percents = intervals(endpoint.cells, "percent_change", KEYS).rename(columns=PERCENTS)[[*KEYS, *PERCENTS.values()]]
    table = intervals(endpoint.cells, "change", KEYS).merge(percents, how="left", on=KEYS)
    return in_visit_order(table, endpoint.design.plan.visits, KEYS[:-1]).rename(columns={"part": "site"})


def subjects(endpoint: Endpoint) -> pd.DataFrame:
    table = in_visit_order(endpoint.cells, endpoint.design.plan.visits, ["subject", "area", "treatment", "period"])
    return table[[*SUBJECTS, "percent_change", "area", "period"]]


def repeats(endpoint: Endpoint) -> pd.DataFrame:
    counted = endpoint.scans[endpoint.scans["outcome"] == COUNTED]
    values = counted.set_index(counted.groupby(CELL).ngroup())
    return pd.DataFrame({"site": part, **repeatability(own["value"])} for part, own in values.groupby("part"))


def differences(endpoint: Endpoint) -> pd.DataFrame:
    cells = endpoint.cells[endpoint.cells["follow_up"]].dropna(subset=endpoint.of)
    rows = [row for part, own in cells.groupby("part") for row in _differences(endpoint, own, str(part))]
    table = pd.DataFrame(rows, columns=DIFFERENCES).dropna(subset="difference")
    return in_visit_order(table, endpoint.design.stages, ["site"])


def _differences(endpoint: Endpoint, cells: pd.DataFrame, part: str) -> Iterator[dict[Any, Any]]:
    """Each level of a factor against its control: over everyone, and within each level of the other factor."""
    plan, factors = endpoint.design.plan, _factors(endpoint, cells)
    headings = {"treatment": plan.treatment, "group": plan.group}
    for factor, (reference, *levels) in factors.items():
        subsets = [("all", cells)]
        for other in factors.keys() - {factor}:
            subsets += [(f"{headings[other]} {name}", subset) for name, subset in cells.groupby(other)]
        for within, subset in subsets:
            wide = subset.groupby([factor, "subject", "stage"])[endpoint.of].mean().unstack("stage")
            found = by_first_level(wide)
            for level in [level for level in levels if level in found and reference in found]:
                tests = difference(found[level], found[reference]).join(rank_test(found[level], found[reference]))
                place = {"site": part, "of": endpoint.of, "factor": headings[factor], "within": within}
                for stage, row in tests.to_dict("index").items():
                    yield place | {"visit": stage, "level": level, "reference": reference} | row


def _factors(endpoint: Endpoint, cells: pd.DataFrame) -> dict[str, list[str]]:
    """Their levels, with the reference first. A group that only repeats the treatment is not a factor."""
    design, factors = endpoint.design, {}
    if design.compared_arms:
        factors["treatment"] = [design.plan.control, *design.compared_arms]
    groups = controls_first(sorted(set(cells["group"]) - {""}, key=natural_key))
    pairs = set(zip(cells["group"], cells["treatment"], strict=True))
    if len(groups) > 1 and not len(pairs) == len(groups) == len(design.plan.arms):
        factors["group"] = groups
    return factors

"""One endpoint's values: the scans that count, averaged over repeats, with their changes from baseline."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.comparable import check_comparable
from skinoct.stats.counting import COUNTED, LEFT_OUT, SUBJECT_LEFT_OUT, outcomes, values_of
from skinoct.stats.design import Design
from skinoct.stats.reml import Floats
from skinoct.tables.typed import plain_name

CELL = ["subject", "part", "area", "group", "treatment", "period", "visit"]
LOGARITHMS = ["estimate", "difference", "mean", "low", "high", "sd", "value", "change", "within_sd"]
LOGARITHMS += ["smallest_detectable_change"]
Key = tuple[str, ...]
Columns = pd.DataFrame | Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Responses:
    """`arms` has, for each part and arm, and each subject and stage in it, a value for each of `names`.

    Those are `response`, `baseline`, `physical`, which is what a percentage is of, and then the covariates.
    """

    names: list[str]
    arms: dict[tuple[str, str], dict[tuple[str, str], Floats]]


class Endpoint:
    """One endpoint of a design.

    Attributes
    ----------
    scans : pandas.DataFrame
        The design's rows with `value`, `offset` (what the landmarks add to it) and `outcome`.
    cells : pandas.DataFrame
        A row for each set of repeats, with `repeats`, `value`, `baseline`, `change` and `percent_change`.
    of : str
        What is compared: `change`, or `value` where there is no baseline.
    is_log : bool
        Whether all of these are natural logarithms, of the values less their offsets.
    """

    def __init__(self, design: Design, measure: str) -> None:
        log, plan = design.log, design.plan
        self.design, self.measure, self.column = design, measure, log.column(measure) or ""
        self.declared = columns.described(self.column)
        self.of = "change" if design.baselines else "value"
        outcome = outcomes(log, plan, measure)
        outcome[(outcome == COUNTED) & self._lacks_an_arm()] = "no_arm"
        offsets = log.numbers(self.declared.offset or "absent")
        self.knows_offset = not self.declared.offset or bool(np.isfinite(offsets[outcome == COUNTED]).all())
        self.is_log = self.column in map(log.column, plan.log_scale)
        values, offsets = values_of(log, plan, measure), np.nan_to_num(offsets)
        self.scans = design.rows.assign(value=values, offset=offsets, outcome=outcome)
        if self.is_log:
            for row in np.flatnonzero((outcome == COUNTED) & (values <= offsets)):
                problem = f"{measure} is {values[row]:g}, which has no logarithm"
                raise InputError(f"{log.row_names()[row]}: {problem}; correct it, or do without the log scale")
            self.scans["value"] = np.log(np.where(outcome == COUNTED, values - offsets, np.nan))
        check_comparable(log.only(outcome == COUNTED), self.column)
        self.cells = self._cells()

    @property
    def label(self) -> str:
        plan = self.design.plan
        label = label_of(self.measure, plan.labels, self.design.log.named(self.measure))
        if not plan.outlines or self.column not in columns.OWN:
            return label
        name, unit = label.removesuffix(f" ({self.declared.unit})"), self.declared.unit
        unit = "" if self.is_log and len(plan.outlines) == 2 else unit
        return f"{name} in {(' over ' if self.is_log else ' minus ').join(plan.outlines)}{f' ({unit})' if unit else ''}"

    def unlogged(self, table: pd.DataFrame) -> pd.DataFrame:
        """Turn a table's means of logarithms into geometric means, and its differences into ratios."""
        if self.is_log:
            table = table.assign(**{name: np.exp(table[name].astype(float)) for name in LOGARITHMS if name in table})
        if self.is_log and "percent" in table:
            sources = {
                "percent": "estimate" if "estimate" in table else "mean",
                "percent_low": "low",
                "percent_high": "high",
            }
            table = table.assign(**{name: 100 * (table[source] - 1) for name, source in sources.items()})
        return table.assign(scale="log" if self.is_log else "linear")

    def _lacks_an_arm(self) -> list[bool]:
        """A baseline may be shared between the arms."""
        plan, rows = self.design.plan, self.design.rows
        shared = [visit for _, visit in self.design.baselines.values() if plan.crossover or plan.treatment in plan.area]
        return [
            bool(plan.arms) and not arm and visit not in shared for arm, visit in _keys(rows, ("treatment", "visit"))
        ]

    def _cells(self) -> pd.DataFrame:
        counted = self.scans[self.scans["outcome"] == COUNTED]
        sets, firsts = _numbered(_keys(counted, CELL))
        cells = {name: counted[name].to_numpy()[firsts] for name in (*CELL, "site", "side", "stage", "follow_up")}
        value, offset = (_means(sets, counted[name].to_numpy()) for name in ("value", "offset"))
        baseline = np.where(cells["follow_up"], self._at_baseline(cells, cells, value), np.nan)
        change, physical = value - baseline, baseline - offset
        # A share of a quantity that can be 0 or less, such as a score, means nothing.
        percent = np.nan if (physical <= 0).any() else 100 * change / physical
        percent = 100 * np.expm1(change) if self.is_log else percent
        numbers = {"repeats": np.bincount(sets), "value": value, "offset": offset, "baseline": baseline}
        return pd.DataFrame({**cells, **numbers, "change": change, "percent_change": percent})

    def _at_baseline(self, cells: Columns, rows: Columns, values: Floats) -> Floats:
        """For each cell, the mean of `values` over the `rows` of its area's baseline."""
        plan, baselines = self.design.plan, self.design.baselines
        by_arm = plan.treatment in plan.area
        names = ["subject", "area", "period", "visit", *(["treatment"] if by_arm else [])]
        means, found = _means_by(_keys(rows, names), values), []
        for subject, area, period, arm in _keys(cells, (*names[:3], "treatment")):
            key = (subject, area, *baselines.get(period, ()))
            found.append(means.get((*key, arm), means.get((*key, ""))) if by_arm else means.get(key))
        return np.array(found, float)

    @cached_property
    def covariates(self) -> dict[str, Floats]:
        """For each cell, each covariate, and whether it has each level but the first of a category or of the periods.

        They are taken at baseline, since the treatment may have changed them later.
        """
        rows, cells, found = self.design.rows, self.cells, {}
        for name, values in self._typed_covariates().items():
            if self.design.baselines:
                own = self._at_baseline(cells, rows, values)
            else:
                own = np.array(list(map(_means_by(_keys(rows, CELL), values).get, _keys(cells, CELL))), float)
            constant = _constants(rows["subject"], values)
            found[name] = np.where(np.isnan(own), [constant.get(each, np.nan) for each in cells["subject"]], own)
        for period in sorted(set(cells["period"]) - {""})[1:] if self.design.plan.crossover else ():
            found[f"period {period}"] = (cells["period"] == period).to_numpy(float)
        return found

    def _typed_covariates(self) -> dict[str, Floats]:
        log, plan, found = self.design.log, self.design.plan, {}
        kept = [outcome not in (LEFT_OUT, SUBJECT_LEFT_OUT) for outcome in self.scans["outcome"]]
        for name in dict.fromkeys((*plan.strata, *plan.covariates)):
            if name == self.column:
                continue
            if name not in plan.strata and log.is_numeric(name):
                found[f"covariate {name}"] = np.where(kept, values_of(log, plan, name), np.nan)
                continue
            labels = np.array(log.labels(name), object)
            for level in log.levels(name)[1:]:
                found[f"{name} {level}"] = np.where((labels != "") & kept, labels == level, np.nan)
        return found

    @cached_property
    def responses(self) -> Responses:
        """What is compared, averaged over a subject's areas in an arm."""
        cells = {name: column.to_numpy() for name, column in self.cells.items()}
        physical = cells["baseline" if self.of == "change" else "value"] - cells["offset"]
        terms = {"response": cells[self.of], "baseline": cells["baseline"], "physical": physical, **self.covariates}
        compared = cells["follow_up"] & np.isfinite(cells[self.of])
        keys = list(compress(_keys(self.cells, ("part", "treatment", "subject", "stage")), compared))
        sets, firsts = _numbered(keys)
        means = np.column_stack([_means(sets, values[compared]) for values in terms.values()])
        arms: dict[tuple[str, str], dict[tuple[str, str], Floats]] = {}
        for first, row in zip(firsts, means, strict=True):
            part, arm, subject, stage = keys[first]
            arms.setdefault((part, arm), {})[subject, stage] = row
        return Responses(list(terms), arms)


# On tables of this size, pandas' grouping by several columns of text takes ten times as long as these.
def _keys(table: Columns, names: Sequence[str]) -> list[Key]:
    return list(zip(*(table[name].tolist() for name in names), strict=True))


def _numbered(keys: Sequence[Key]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each key's number among the distinct ones, and where each of those first is."""
    numbers: dict[Key, int] = {}
    sets = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
    return sets, np.unique(sets, return_index=True)[1]


def _means(sets: NDArray[np.intp], values: Floats) -> Floats:
    """Of the known values of each set."""
    with np.errstate(invalid="ignore"):
        return np.bincount(sets, np.nan_to_num(values)) / np.bincount(sets, np.isfinite(values))


def _means_by(keys: Sequence[Key], values: Floats) -> dict[Key, float]:
    """Of each key that has a known value."""
    sets, firsts = _numbered(keys)
    return {keys[first]: mean for first, mean in zip(firsts, _means(sets, values), strict=True) if not math.isnan(mean)}


def _constants(subjects: Iterable[str], values: Floats) -> dict[str, float]:
    """The value of each subject who has only one, however seldom it is written down."""
    distinct = set(compress(zip(subjects, values.tolist(), strict=True), np.isfinite(values)))
    counts = Counter(subject for subject, _ in distinct)
    return {subject: value for subject, value in distinct if counts[subject] == 1}


def label_of(measure: str, labels: Mapping[str, str], heading: str = "") -> str:
    """Name a column for a figure: as the plan says, as skinoct declares it, or as its `heading` was typed.

    Examples
    --------
    >>> [label_of(name, {}) for name in ("epidermis_um", "TEWL (g/m²/h)", "scanner_thickness_um")]
    ['Epidermal thickness (µm)', 'TEWL (g/m²/h)', 'Scanner thickness (µm)']
    """
    plain = plain_name(measure)
    if given := {plain_name(name): label for name, label in labels.items()}.get(plain):
        return given
    if plain not in columns.OWN and (typed := [name for name in (heading, measure) if name not in ("", plain)]):
        return typed[0]
    return re.sub(r" um$", " (µm)", columns.described(plain).heading)

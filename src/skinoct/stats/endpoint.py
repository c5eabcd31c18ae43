"""One endpoint's values: the scans that count, averaged over repeats, with their changes from baseline."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.stats.comparable import check_comparable
from skinoct.stats.counting import COUNTED, outcomes, values_of
from skinoct.stats.design import Design
from skinoct.tables.typed import plain_name

CELL = ["subject", "part", "area", "group", "treatment", "period", "visit"]


class Endpoint:
    """
    Attributes
    ----------
    scans : pandas.DataFrame
        The design's rows with `value`, `offset` (what the landmarks add to it) and `outcome`.
    cells : pandas.DataFrame
        A row for each set of repeats, with `repeats`, `value`, `baseline`, `change` and `percent_change`.
    of : str
        What is compared: `change`, or `value` where there is no baseline.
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
        self.scans = design.rows.assign(
            value=values_of(log, plan, measure), offset=np.nan_to_num(offsets), outcome=outcome
        )
        check_comparable(log.only(outcome == COUNTED), self.column)
        self.cells = self._cells()

    @property
    def label(self) -> str:
        return label_of(self.measure, self.design.plan.labels)

    def _lacks_an_arm(self) -> "pd.Series[bool]":
        """A baseline may be shared between the arms."""
        plan, rows = self.design.plan, self.design.rows
        shared = [visit for _, visit in self.design.baselines.values() if plan.crossover or plan.treatment in plan.area]
        return (rows["treatment"] == "") & bool(plan.arms) & ~rows["visit"].isin(shared)

    def _cells(self) -> pd.DataFrame:
        repeats = self.scans[self.scans["outcome"] == COUNTED].groupby(CELL, sort=False)
        cells = repeats[["value", "offset"]].mean().join(repeats[["site", "side", "stage", "follow_up"]].first())
        cells = cells.assign(repeats=repeats.size()).reset_index()
        baseline = self._at_baseline(cells, cells, cells["value"]).where(cells["follow_up"])
        change, physical = cells["value"] - baseline, baseline - cells["offset"]
        # A share of a quantity that can be 0 or less, such as a score, means nothing.
        percent = np.nan if (physical <= 0).any() else 100 * change / physical
        return cells.assign(baseline=baseline, change=change, percent_change=percent)

    def _at_baseline(self, cells: pd.DataFrame, rows: pd.DataFrame, values: "pd.Series[float]") -> "pd.Series[float]":
        """For each cell, the mean of `values` over the `rows` of its area's baseline."""
        plan, baselines = self.design.plan, self.design.baselines
        by_arm = plan.treatment in plan.area
        keys = ["subject", "area", "period", "visit", *(["treatment"] if by_arm else [])]
        means = values.groupby([rows[key] for key in keys], sort=False).mean().dropna().to_dict()
        found = []
        for subject, area, period, arm in zip(*(cells[key] for key in (*keys[:3], "treatment")), strict=True):
            key = (subject, area, *baselines.get(period, ()))
            found.append(means.get((*key, arm), means.get((*key, ""))) if by_arm else means.get(key))
        return pd.Series(found, cells.index, float)

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """For each cell, a column for each covariate, and for each level but the first of a category or of the periods.

        They are taken at baseline, since the treatment may have changed them later.
        """
        plan, rows, found = self.design.plan, self.design.rows, {}
        for name, values in self._typed_covariates().items():
            by_subject = values.groupby(rows["subject"])
            constant = by_subject.first()[by_subject.nunique() == 1]
            if self.design.baselines:
                own = self._at_baseline(self.cells, rows, values)
            else:
                own = self.cells.join(values.groupby([rows[key] for key in CELL]).mean().rename(name), on=CELL)[name]
            found[name] = own.fillna(self.cells["subject"].map(constant))
        for period in sorted(set(self.cells["period"]) - {""})[1:] if plan.crossover else ():
            found[f"period {period}"] = (self.cells["period"] == period).astype(float)
        return pd.DataFrame(found, self.cells.index)

    def _typed_covariates(self) -> dict[str, "pd.Series[float]"]:
        log, plan, found = self.design.log, self.design.plan, {}
        kept = ~self.scans["outcome"].str.endswith("left_out")
        for name in dict.fromkeys((*plan.strata, *plan.covariates)):
            if name == self.column:
                continue
            if name not in plan.strata and log.is_numeric(name):
                found[f"covariate {name}"] = pd.Series(values_of(log, plan, name)).where(kept)
                continue
            labels = pd.Series(log.labels(name), dtype=object)
            for level in log.levels(name)[1:]:
                found[f"{name} {level}"] = (labels == level).astype(float).where(kept & (labels != ""))
        return found

    @cached_property
    def responses(self) -> pd.DataFrame:
        """What is compared, as `response`, with `baseline`, `physical` and the covariates, averaged over a subject's
        areas in an arm. `physical` is what a percentage is of. The index is (part, treatment, subject, stage)."""
        cells = self.cells
        physical = cells["baseline" if self.of == "change" else "value"] - cells["offset"]
        table = pd.DataFrame({"response": cells[self.of], "baseline": cells["baseline"], "physical": physical})
        table = table.join(self.covariates)[cells["follow_up"] & cells[self.of].notna()]
        return table.groupby([cells[key] for key in ("part", "treatment", "subject", "stage")]).mean()


def label_of(measure: str, labels: dict[str, str]) -> str:
    """What figures call a column: as the plan says, as skinoct declares it, or as it was typed.

    Examples
    --------
    >>> [label_of(name, {}) for name in ("epidermis_um", "TEWL (g/m²/h)", "scanner_thickness_um")]
    ['Epidermal thickness (µm)', 'TEWL (g/m²/h)', 'Scanner thickness (µm)']
    """
    plain = plain_name(measure)
    if given := {plain_name(name): label for name, label in labels.items()}.get(plain):
        return given
    if plain not in columns.OWN and measure != plain:
        return measure
    return re.sub(r" um$", " (µm)", columns.described(plain).heading)

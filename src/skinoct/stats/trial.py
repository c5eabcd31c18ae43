"""An analysed trial."""

from functools import cached_property

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats import accounting, plain
from skinoct.stats.comparison import EFFECT, INTERCEPT, Comparison, comparisons
from skinoct.stats.correlation import correlations
from skinoct.stats.counting import CAUSES
from skinoct.stats.design import Design
from skinoct.stats.drafting import draft
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.inference import holm
from skinoct.stats.mixed import Estimate
from skinoct.stats.plan import Plan

DIFFERENCES = ["measure", "visit", "treatment", "control", "estimate", "low", "high", "p", "p_adjusted", "se", "df"]
DIFFERENCES += ["subjects", "percent", "percent_low", "percent_high", "sd", "site", "of", "paired", "model"]
COEFFICIENTS = ["term", "estimate", "se", "low", "high", "p", "df", "site", "treatment", "control"]


class Trial:
    """A trial's statistics. Get one from `analyse_trial`.

    Parameters
    ----------
    design : Design
        What a complete plan makes of a table.

    Attributes
    ----------
    differences : pandas.DataFrame
        The main analysis, as in estimates.csv. It has a row for each `measure`, `visit` and `treatment`, with the
        `estimate` of that treatment less the `control`, its 95% interval from `low` to `high`, `p` and `p_adjusted`.
    tables : dict of pandas.DataFrame
        All that `skinoct stats` writes, by file name.
    plan : Plan
        The plan that was followed, with every line filled in.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"subject": range(6), "treatment": ["vehicle", "active"] * 3, "tewl": [9, 5, 8, 6, 10, 4]})
    >>> trial = skinoct.analyse_trial(table, measures=["tewl"])
    >>> trial, trial.tables["means"]["mean"].tolist()
    (Trial(cross-sectional, 6 subjects, tewl), [5.0, 9.0])
    """

    def __init__(self, design: Design) -> None:
        self.design, self.plan = design, design.plan
        self.endpoints = {measure: Endpoint(design, measure) for measure in self.plan.measures}
        for measure, endpoint in self.endpoints.items():
            if endpoint.cells.empty:
                causes = ", ".join(
                    f"{CAUSES[str(name)]} ({count})" for name, count in endpoint.scans["outcome"].value_counts().items()
                )
                raise InputError(f"no scan counts for {measure}: {causes}; change --status or --min-coverage")
        self.comparisons = {measure: list(comparisons(endpoint)) for measure, endpoint in self.endpoints.items()}
        rows = [
            self._difference(comparison, effect)
            for own in self.comparisons.values()
            for comparison in own
            for effect in comparison.effects.values()
        ]
        table = pd.DataFrame(rows, columns=DIFFERENCES)
        self.differences = table.assign(p_adjusted=holm(table["p"].astype(float)))

    def _difference(self, comparison: Comparison, effect: Estimate) -> dict[str, object]:
        tested, stage = effect.tested(), self.design.stages[effect.visit]
        percents = {"percent": "estimate", "percent_low": "low", "percent_high": "high"}
        return {
            "measure": comparison.measure,
            "visit": stage,
            "treatment": comparison.arm,
            "control": self.plan.control,
            **tested,
            "subjects": comparison.values[stage].count(),
            **{name: 100 * tested[source] / comparison.reference[effect.visit] for name, source in percents.items()},
            "sd": effect.sd,
            "site": comparison.part,
            "of": self.endpoints[comparison.measure].of,
            "paired": comparison.paired,
            "model": effect.model,
        }

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        each = {measure: self._tables_of(endpoint) for measure, endpoint in self.endpoints.items()}
        tables = {"estimates": self.differences}
        for name in each[self.plan.measures[0]]:
            parts = [own[name].assign(measure=measure) for measure, own in each.items()]
            tables[name] = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        counts = tables["accounting"].select_dtypes("number").columns
        order = ["group", "treatment", "visit", *counts.drop("missing"), "missing", "measure"]
        tables["accounting"] = tables["accounting"].fillna(0).astype(dict.fromkeys(counts, int))[order]
        return tables | {"design": self.design.table.reset_index(allow_duplicates=True)}

    def _tables_of(self, endpoint: Endpoint) -> dict[str, pd.DataFrame]:
        return {
            "differences": plain.differences(endpoint),
            "changes": plain.changes(endpoint),
            "means": plain.means(endpoint),
            "mixed_model": self._coefficients(endpoint.measure),
            "repeatability": plain.repeats(endpoint),
            "correlations": correlations(endpoint),
            "accounting": accounting.by_arm_and_visit(endpoint),
            "counted": accounting.subjects_counted(endpoint, self.comparisons[endpoint.measure]),
            "left_out": accounting.scans_left_out(endpoint),
            "subjects": plain.subjects(endpoint),
        }

    def _coefficients(self, measure: str) -> pd.DataFrame:
        rows = []
        for comparison in self.comparisons[measure]:
            names = {EFFECT: f"treatment {comparison.arm}", INTERCEPT: ""}
            for each in comparison.estimates:
                stage = self.design.stages[each.visit]
                parts = stage and f"visit {stage}", names.get(each.term, each.term)
                place = {"site": comparison.part, "treatment": comparison.arm, "control": self.plan.control}
                rows.append({"term": " x ".join(filter(None, parts)) or INTERCEPT, **each.tested(), **place})
        return pd.DataFrame(rows, columns=COEFFICIENTS)

    def primary(self, measure: str) -> pd.DataFrame:
        """An endpoint's rows of `differences` at the plan's primary visit, or else at the last that was compared."""
        return self._at_primary_visit(self.differences, measure)

    def primary_means(self, measure: str) -> pd.DataFrame:
        """Its mean changes at that visit, or its means where there is no baseline."""
        return self._at_primary_visit(self.tables["changes" if self.design.baselines else "means"], measure)

    def _at_primary_visit(self, table: pd.DataFrame, measure: str) -> pd.DataFrame:
        rows = table[table["measure"] == measure]
        stages = [stage for stage in self.design.stages if stage in set(rows["visit"])]
        named = set(self.design.rows["stage"][self.design.rows["visit"] == self.plan.primary_visit])
        return rows[rows["visit"].isin([stage for stage in stages if stage in named] or stages[-1:])]

    def __repr__(self) -> str:
        return f"Trial({self.design.kind}, {self.design.subject_count} subjects, {', '.join(self.plan.measures)})"


def analyse(table: pd.DataFrame, plan: Plan) -> Trial:
    """Draft what `plan` does not state, and follow it. It raises OpenQuestion where the table allows two readings."""
    return Trial(draft(table, plan).settled())

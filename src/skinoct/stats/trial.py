"""An analysed trial."""

from collections.abc import Collection
from functools import cached_property

import pandas as pd

from skinoct.errors import InputError
from skinoct.stats import accounting, plain
from skinoct.stats.comparison import EFFECT, INTERCEPT, Comparison, comparisons
from skinoct.stats.correlation import correlations
from skinoct.stats.design import Design
from skinoct.stats.endpoint import Endpoint
from skinoct.stats.inference import holm
from skinoct.stats.mixed import Estimate

DIFFERENCES = ["measure", "visit", "treatment", "control", "estimate", "low", "high", "p", "p_adjusted", "se", "df"]
DIFFERENCES += ["subjects", "percent", "percent_low", "percent_high", "sd", "site", "of", "paired", "model"]
COEFFICIENTS = ["term", "estimate", "se", "low", "high", "p", "df", "site", "treatment", "control"]


class Trial:
    """A trial's statistics. Get one from `analyse_trial`.

    Parameters
    ----------
    design : Design
        What a complete plan makes of a table.
    withheld : collection of str
        Endpoints whose tests count in the adjusted p values, but which no table shows.

    Attributes
    ----------
    differences : pandas.DataFrame
        The main analysis, as in estimates.csv. It has a row for each `measure`, `visit` and `treatment`, with the
        `estimate` of that treatment less the `control`, its 95% interval from `low` to `high`, `p` and `p_adjusted`.
        On a log scale the estimate is their ratio. One row is the `primary` test, whose p is not adjusted.
    tables : dict of pandas.DataFrame
        All that `skinoct stats` writes, by file name.
    plan : Plan
        The plan that was followed, with every question settled.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"subject": range(6), "treatment": ["vehicle", "active"] * 3, "tewl": [9, 5, 8, 6, 10, 4]})
    >>> trial = skinoct.analyse_trial(table, measures=["tewl"])
    >>> trial, trial.tables["means"]["mean"].tolist()
    (Trial(cross-sectional, 6 subjects, tewl), [5.0, 9.0])
    """

    def __init__(self, design: Design, withheld: Collection[str] = ()) -> None:
        self.design, self.plan = design, design.plan
        measures = sorted(self.plan.measures, key=lambda measure: measure != self.plan.primary_measure)
        endpoints = {measure: Endpoint(design, measure) for measure in measures}
        # Each endpoint for which no scan counts, with the causes.
        self.empty = {name: accounting.causes(own.scans) for name, own in endpoints.items() if own.cells.empty}
        self.endpoints = {name: own for name, own in endpoints.items() if name not in self.empty}
        if not self.endpoints.keys() - withheld:
            measure, causes = next(iter(self.empty.items()))
            raise InputError(f"no scan counts for {measure}: {causes}; change the plan's statuses or min_coverage")
        self.secondary_tests = 0
        self.comparisons = {measure: list(comparisons(endpoint)) for measure, endpoint in self.endpoints.items()}
        self.differences = self._adjusted({measure: self._differences(measure) for measure in self.endpoints}, withheld)
        # With no arms to compare, what is tested is each change, or else the gap between two outlines.
        self._own_tests: dict[str, pd.DataFrame] = {}
        if not design.compared_arms and (design.baselines or len(self.plan.outlines) == 2):
            name, tested = ("changes", plain.changes) if design.baselines else ("means", plain.tested_means)
            self._own_tests[name] = self._adjusted({key: tested(own) for key, own in self.endpoints.items()}, withheld)
        for measure in withheld:
            for found in (self.endpoints, self.comparisons, self.empty):
                found.pop(measure, None)

    def _adjusted(self, tests: dict[str, pd.DataFrame], withheld: Collection[str]) -> pd.DataFrame:
        """Join the endpoints' tests, mark the primary one, and adjust the p values of the rest by Holm's method."""
        plan = self.plan
        table = _joined({name: self.endpoints[name].unlogged(own) for name, own in tests.items()})
        primary = (table["measure"] == plan.primary_measure) & (table["visit"] == self.design.primary_stage)
        for column, wanted in (("treatment", plan.primary_arm), ("site", plan.primary_level)):
            primary &= (table[column] == wanted) | (not wanted)
        primary &= primary.cumsum() == 1
        p = table["p"].astype(float)
        if len(table):
            self.secondary_tests = int(p[~primary].count())
        table = table.assign(p_adjusted=holm(p[~primary]).reindex(p.index).fillna(p), primary=primary)
        return table[~table["measure"].isin(withheld)].reset_index(drop=True)

    def _differences(self, measure: str) -> pd.DataFrame:
        own = self.comparisons[measure]
        rows = [self._difference(comparison, effect) for comparison in own for effect in comparison.effects.values()]
        return pd.DataFrame(rows, columns=DIFFERENCES)

    def _difference(self, comparison: Comparison, effect: Estimate) -> dict[str, object]:
        tested, stage = effect.tested(), self.design.stages[effect.visit]
        percents = {"percent": "estimate", "percent_low": "low", "percent_high": "high"}
        return {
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
        own = {measure: self._tables_of(endpoint) for measure, endpoint in self.endpoints.items()}
        tables = {"estimates": self.differences}
        for name in next(iter(own.values())):
            tables[name] = _joined({measure: found[name] for measure, found in own.items()})
        tables |= self._own_tests
        counts = tables["accounting"].select_dtypes("number").columns
        order = ["group", "treatment", "visit", *counts.drop("missing"), "missing", "measure"]
        tables["accounting"] = tables["accounting"].fillna(0).astype(dict.fromkeys(counts, int))[order]
        return tables | {"design": self.design.table.reset_index(allow_duplicates=True)}

    def _tables_of(self, endpoint: Endpoint) -> dict[str, pd.DataFrame]:
        return {
            "differences": endpoint.unlogged(plain.differences(endpoint)),
            "changes": endpoint.unlogged(plain.changes(endpoint)),
            "means": endpoint.unlogged(plain.means(endpoint)),
            "mixed_model": self._coefficients(endpoint.measure),
            "repeatability": endpoint.unlogged(plain.repeats(endpoint)),
            "correlations": correlations(endpoint),
            "accounting": accounting.by_arm_and_visit(endpoint),
            "counted": accounting.subjects_counted(endpoint, self.comparisons[endpoint.measure]),
            "left_out": accounting.scans_left_out(endpoint),
            "subjects": endpoint.unlogged(plain.subjects(endpoint)),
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
        """Return an endpoint's rows of `differences` at the primary visit, or else at the last that was compared."""
        return self._at_primary_visit(self.differences, measure)

    def primary_means(self, measure: str) -> pd.DataFrame:
        """Return its mean changes at that visit, or its means where there is no baseline."""
        return self._at_primary_visit(self.tables["changes" if self.design.baselines else "means"], measure)

    def _at_primary_visit(self, table: pd.DataFrame, measure: str) -> pd.DataFrame:
        rows = table[table["measure"] == measure]
        stages = [stage for stage in self.design.stages if stage in set(rows["visit"])]
        wanted = [self.design.primary_stage] if self.design.primary_stage in stages else stages[-1:]
        return rows[rows["visit"].isin(wanted)]

    def __repr__(self) -> str:
        return f"Trial({self.design.kind}, {self.design.subject_count} subjects, {', '.join(self.endpoints)})"


def _joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    parts = [table.assign(measure=measure) for measure, table in tables.items()]
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

"""A mixed model for repeated measures, in which every term has its own coefficient at each visit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skinoct.stats.inference import CONFIDENCE
from skinoct.stats.reml import Floats, fit_unstructured

BASELINE = "baseline"
# The degrees of freedom that must remain in regressing one visit on the terms and on all other visits. With none the
# likelihood has no maximum, and with one its tests are too liberal.
SPARE = 2
# A covariance has 210 parameters by now, and the time to fit it grows with their square.
MOST_VISITS = 20
JOINT, ALONE, POOLED, NO_TEST = "mixed model", "one visit", "one visit, one variance", "no test"


@dataclass(frozen=True)
class Sample:
    """`values` is (subjects, visits), and `terms` is (subjects, visits, terms). The last term is the effect.

    `groups` numbers each subject's group from 0, and each group has a covariance of its own.
    """

    values: Floats
    terms: Floats
    names: Sequence[str]
    groups: NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    """`sd` is that of a subject's value at the visit, given the terms. The `model` held so many `visits`."""

    visit: int
    term: str
    estimate: float
    se: float
    df: float
    sd: float
    model: str
    visits: int = 0

    def tested(self) -> dict[str, float]:
        half = self.se * stats.t.ppf((1 + CONFIDENCE) / 2, self.df)
        p = 2 * stats.t.sf(abs(self.estimate / self.se), self.df)
        return {
            "estimate": self.estimate,
            "se": self.se,
            "low": self.estimate - half,
            "high": self.estimate + half,
            "p": p,
            "df": self.df,
        }


def fit_visits(sample: Sample, primary: int) -> list[Estimate]:
    """Estimate the coefficients at each visit at which the effect can be told from the other terms.

    All visits are fitted together if there are subjects enough. Otherwise the primary visit is fitted with those that
    say most about the subjects who missed it, and then so is each visit that is left over.
    """
    terms = {visit: kept for visit in range(sample.values.shape[1]) if (kept := _terms_at(sample, visit))}
    found: dict[int, list[Estimate]] = {}
    for visit in sorted(terms, key=lambda visit: (visit != primary, -visit)):
        if visit not in found:
            estimates = _fitted_around(sample, visit, terms)
            found = {own.visit: [each for each in estimates if each.visit == own.visit] for own in estimates} | found
    return [estimate for visit in sorted(found) for estimate in found[visit]]


def _fitted_around(sample: Sample, visit: int, terms: dict[int, list[int]]) -> list[Estimate]:
    together = {visit: terms[visit]}
    for other in _by_relevance(sample, visit, [other for other in terms if other != visit]):
        if len(together) < MOST_VISITS and _has_enough_subjects(sample, together | {other: terms[other]}):
            together[other] = terms[other]
    while len(together) > 1:
        if estimates := _fitted(sample, dict(sorted(together.items())), JOINT):
            return estimates
        together.popitem()
    estimates = _fitted(sample, together, ALONE) if _has_enough_subjects(sample, together) else []
    # Two subjects are too few for a variance of their own. One says nothing of an arm's scatter, and has no test.
    if not estimates and np.bincount(sample.groups[np.isfinite(sample.values[:, visit])]).min() > 1:
        pooled = replace(sample, groups=np.zeros_like(sample.groups))
        estimates = _fitted(pooled, together, POOLED if sample.groups.any() else ALONE)
    return estimates or _untested(sample, visit, terms[visit])


def _by_relevance(sample: Sample, visit: int, others: list[int]) -> list[int]:
    """Order the other visits: first those at which most who missed this one were last seen, and then the nearest."""
    nearest = sorted(others, key=lambda other: (other > visit, abs(other - visit)))
    seen = np.isfinite(sample.values[np.isnan(sample.values[:, visit])][:, nearest])
    last_seen = Counter(nearest[row.argmax()] for row in seen if row.any())
    return sorted(nearest, key=lambda other: -last_seen[other])


def _terms_at(sample: Sample, visit: int) -> list[int]:
    """List the terms that are not redundant, or none if the effect is. Too few subjects do without the baseline."""
    terms = sample.terms[np.isfinite(sample.values[:, visit]), visit]
    effect, kept = len(sample.names) - 1, list[int]()
    for term in range(effect + 1):
        if np.linalg.matrix_rank(terms[:, [*kept, term]]) > len(kept) if len(terms) else False:
            kept.append(term)
    if len(terms) - len(kept) < SPARE and BASELINE in (sample.names[term] for term in kept):
        without = np.where([name == BASELINE for name in sample.names], 0, sample.terms)
        return _terms_at(replace(sample, terms=without), visit)
    return kept if effect in kept else []


def _has_enough_subjects(sample: Sample, terms: dict[int, list[int]]) -> bool:
    complete = np.isfinite(sample.values[:, list(terms)]).all(axis=1)
    # Within one arm, the effect cannot be told from the intercept, and so is no further term.
    own_terms = max(map(len, terms.values())) - sample.groups.any()
    needed = SPARE + (own_terms + len(terms) - 1 if len(terms) > 1 else 1)
    return bool(np.bincount(sample.groups[complete], minlength=sample.groups.max() + 1).min() >= needed)


def _fitted(sample: Sample, terms: dict[int, list[int]], model: str) -> list[Estimate]:
    visits = list(terms)
    places = [(visit, term) for visit in visits for term in terms[visit]]
    design = np.zeros((len(sample.values), len(visits), len(places)))
    for column, (visit, term) in enumerate(places):
        design[:, visits.index(visit), column] = sample.terms[:, visit, term]
    fit = fit_unstructured(sample.values[:, visits], design, sample.groups)
    if fit is None:
        return []
    sds = dict(zip(visits, np.sqrt(np.diag(fit.covariances.mean(axis=0))), strict=True))
    return [
        Estimate(visit, sample.names[term], coefficient, se, df, sds[visit], model, len(visits))
        for (visit, term), coefficient, se, df in zip(
            places, fit.coefficients, fit.se, fit.degrees_of_freedom, strict=True
        )
    ]


def _untested(sample: Sample, visit: int, terms: list[int]) -> list[Estimate]:
    """With no scatter, or no subject to spare, there is an estimate and nothing more."""
    seen = np.isfinite(sample.values[:, visit])
    effect = np.linalg.lstsq(sample.terms[seen, visit][:, terms], sample.values[seen, visit])[0][-1]
    return [Estimate(visit, sample.names[-1], effect, np.nan, np.nan, np.nan, NO_TEST)]

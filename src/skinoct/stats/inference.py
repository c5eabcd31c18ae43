"""Intervals and tests on tables with a row for each subject. Each column is tested, on the subjects that have it."""

import warnings
from collections.abc import Hashable, Set
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
TIE_DIGITS, EXACT_BELOW = 9, 50


def _tested(result: Any, columns: pd.Index) -> pd.DataFrame:
    low, high = result.confidence_interval(CONFIDENCE)
    p = np.where(np.isfinite(result.statistic), result.pvalue, np.nan)
    return pd.DataFrame({"low": low, "high": high, "p": p}, columns)


def interval(values: pd.DataFrame) -> pd.DataFrame:
    """For each column, the mean with its t interval, and the p of its being 0.

    Examples
    --------
    >>> interval(pd.DataFrame({"x": [1.0, 2.0, 3.0]})).round(2)
       subjects  mean   sd   low  high     p
    x         3   2.0  1.0 -0.48  4.48  0.07
    """
    with warnings.catch_warnings(action="ignore"):  # A column with one value, or with no scatter, has no test.
        test = _tested(stats.ttest_1samp(values.to_numpy(float), 0, nan_policy="omit"), values.columns)
    return pd.DataFrame({"subjects": values.count(), "mean": values.mean(), "sd": values.std()}).join(test)


def mostly_shared(first: Set[Hashable], second: Set[Hashable]) -> bool:
    """Two sets of subjects are compared in pairs when at least half of the smaller is in both."""
    return 2 * len(first & second) >= max(min(len(first), len(second)), 1)


def by_first_level(table: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    """A table's parts, such as its arms, by the first level of its index."""
    return {name: own.droplevel(0) for name, own in table.groupby(level=0)}


def _samples(first: pd.DataFrame, second: pd.DataFrame) -> list[pd.DataFrame]:
    """The pairs' differences, or else two independent samples: the few who are in both count in the smaller only."""
    shared = first.index.intersection(second.index)
    if mostly_shared(set(first.index), set(second.index)):
        return [first.loc[shared] - second.loc[shared]]
    return [first, second.drop(shared)] if len(first) < len(second) else [first.drop(shared), second]


def difference(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """`first` less `second`, indexed by subject: a paired t test if they are `mostly_shared`, or else Welch's."""
    samples = _samples(first, second)
    if len(samples) == 1:
        return interval(samples[0]).rename(columns={"mean": "difference"}).drop(columns="sd").assign(test="paired t")
    first, second = samples
    with warnings.catch_warnings(action="ignore"):
        welch = stats.ttest_ind(first.to_numpy(float), second.to_numpy(float), equal_var=False, nan_policy="omit")
        test = _tested(welch, first.columns)
    found = pd.DataFrame({"subjects": first.count() + second.count(), "difference": first.mean() - second.mean()})
    return found.join(test).assign(test="Welch's t")


def rank_test(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """As `difference`, by Wilcoxon's signed ranks or by Mann and Whitney's test."""
    samples = _samples(first, second)
    p = [_rank_p([sample[name].dropna().to_numpy(float) for sample in samples]) for name in first.columns]
    name = "Wilcoxon signed-rank" if len(samples) == 1 else "Mann-Whitney"
    return pd.DataFrame({"p_rank": p, "rank_test": name}, first.columns)


def _rank_p(samples: list[NDArray[np.float64]]) -> float:
    """Exact unless there are ties or many values, as in R. Means that differ only by rounding are tied."""
    pooled = np.concatenate(samples)
    if not all(map(len, samples)) or not pooled.any():
        return np.nan
    samples = [np.round(sample / np.abs(pooled).max(), TIE_DIGITS) for sample in samples]
    ranked = np.abs(np.r_[0, samples[0]]) if len(samples) == 1 else np.concatenate(samples)
    exact = len(np.unique(ranked)) == len(ranked) and max(map(len, samples)) < EXACT_BELOW
    with warnings.catch_warnings(action="ignore"):
        if len(samples) == 1:
            return float(stats.wilcoxon(samples[0], correction=True, method="exact" if exact else "approx").pvalue)
        return float(stats.mannwhitneyu(*samples, method="exact" if exact else "asymptotic").pvalue)


def holm(p: pd.Series[float]) -> pd.Series[float]:
    """Holm (1979), Scand J Stat 6:65, over the values that are known.

    statsmodels has it too, but collects garbage on each call, which takes longer than a whole analysis.

    Examples
    --------
    >>> holm(pd.Series([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def anova(values: pd.DataFrame) -> pd.DataFrame:
    """Whether each column differs between the levels of a factor. The index is (subject, level).

    The subject is a block when at least half have more than one level. Otherwise each gives its first level only.
    """
    from statsmodels.regression.linear_model import OLS

    levels_each = values.groupby(level=0).size()
    blocked = (levels_each > 1).mean() >= 0.5
    values = values if blocked else values.groupby(level=0).head(1)
    rows = {}
    for name, column in values.items():
        known = column.dropna()
        subjects, levels = (known.index.get_level_values(part) for part in (0, 1))
        blocks = pd.get_dummies(subjects, dtype=float).to_numpy() if blocked else np.ones((len(known), 1))
        f = p = np.nan
        if levels.nunique() > 1 and known.nunique() > 1:
            full = np.c_[blocks, pd.get_dummies(levels, dtype=float, drop_first=True)]
            with warnings.catch_warnings(action="ignore"):
                f, p, _ = OLS(known.to_numpy(), full).fit().compare_f_test(OLS(known.to_numpy(), blocks).fit())
        rows[name] = {"subjects": subjects.nunique(), "f": f if np.isfinite(f) else np.nan, "p": p}
    return pd.DataFrame.from_dict(rows, orient="index").assign(test="subject as block" if blocked else "one-way")


def with_q(tests: pd.DataFrame) -> pd.DataFrame:
    """Adds `q`: Benjamini and Hochberg's correction of `p` over the whole table."""
    q = pd.Series(np.nan, tests.index)
    if "p" in tests and (known := tests["p"].notna()).any():
        q[known] = stats.false_discovery_control(tests.loc[known, "p"])
    return tests.assign(q=q)


def repeatability(repeats: pd.Series[float]) -> dict[str, float]:
    """ICC(1,1), the SD between repeats, and the smallest detectable change. The index says what each is a repeat of."""
    groups = repeats[repeats.groupby(level=0).transform("size") > 1].groupby(level=0)
    sizes = groups.size()
    if len(sizes) < 2:
        return {"sets": len(sizes), "icc": np.nan, "within_sd": np.nan, "smallest_detectable_change": np.nan}
    total = sizes.sum()
    within = (groups.var() * (sizes - 1)).sum() / (total - len(sizes))
    between = (sizes * (groups.mean() - groups.sum().sum() / total) ** 2).sum() / (len(sizes) - 1)
    usual = (total - (sizes**2).sum() / total) / (len(sizes) - 1)
    return {
        "sets": len(sizes),
        "icc": (between - within) / (between + (usual - 1) * within) if between + within else np.nan,
        "within_sd": within**0.5,
        "smallest_detectable_change": 1.96 * (2 * within) ** 0.5,
    }

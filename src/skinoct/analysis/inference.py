"""Intervals and tests on tables with a row for each subject. Each column is tested, on the subjects that have it."""

import numpy as np
import pandas as pd
from scipy import special

CONFIDENCE = 0.95


def t_quantile(degrees: "pd.Series[float]") -> "pd.Series[float]":
    return pd.Series(special.stdtrit(degrees.to_numpy(float), (1 + CONFIDENCE) / 2), degrees.index)


def two_sided_p(t: "pd.Series[float]", degrees: "pd.Series[float]") -> "pd.Series[float]":
    return pd.Series(2 * special.stdtr(degrees.to_numpy(float), -t.abs().to_numpy(float)), t.index)


def _estimate(
    value: "pd.Series[float]", error: "pd.Series[float]", degrees: "pd.Series[float]"
) -> dict[str, "pd.Series[float]"]:
    half = t_quantile(degrees) * error
    return {"low": value - half, "high": value + half, "p": two_sided_p(value / error.where(error > 0), degrees)}


def interval(values: pd.DataFrame) -> pd.DataFrame:
    """For each column, the mean with its t interval, and the p of its being 0.

    Examples
    --------
    >>> interval(pd.DataFrame({"x": [1.0, 2.0, 3.0]})).round(2)
       subjects  mean   sd   low  high     p
    x         3   2.0  1.0 -0.48  4.48  0.07
    """
    count, mean, sd = values.count(), values.mean(), values.std()
    return pd.DataFrame({"subjects": count, "mean": mean, "sd": sd, **_estimate(mean, sd / count**0.5, count - 1.0)})


def difference(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """`first` less `second`, indexed by subject.

    It is paired when at least half of the smaller set is in both. Otherwise it is Welch's test, and the few who are in
    both count in the smaller set only.
    """
    shared = first.index.intersection(second.index)
    if 2 * len(shared) >= max(min(len(first), len(second)), 1):
        paired = interval(first.loc[shared] - second.loc[shared]).rename(columns={"mean": "difference"})
        return paired.drop(columns="sd").assign(test="paired t")
    first, second = (first, second.drop(shared)) if len(first) < len(second) else (first.drop(shared), second)
    a, b = (each.var() / each.count() for each in (first, second))
    degrees = (a + b) ** 2 / (a**2 / (first.count() - 1) + b**2 / (second.count() - 1))
    value = first.mean() - second.mean()
    found = {
        "subjects": first.count() + second.count(),
        "difference": value,
        **_estimate(value, (a + b) ** 0.5, degrees),
    }
    return pd.DataFrame(found).assign(test="Welch's t")


def anova(values: pd.DataFrame) -> pd.DataFrame:
    """Whether each column differs between the levels of a factor. The index is (subject, level).

    The subject is a block when at least half have more than one level. Otherwise each gives its first level only.
    """
    levels_each = values.groupby(level=0).size()
    blocked = (levels_each > 1).mean() >= 0.5
    values = values if blocked else values.groupby(level=0).head(1)
    rows = {}
    for name, column in values.items():
        known = column.dropna()
        subjects, levels = (known.index.get_level_values(part) for part in (0, 1))
        both = pd.get_dummies(levels, dtype=float).set_axis(range(levels.nunique()), axis=1).assign(y=known.to_numpy())
        blocks = subjects.to_numpy() if blocked else np.zeros(len(known))
        centred = (both - both.groupby(blocks).transform("mean")).to_numpy()
        design, y = centred[:, :-1], centred[:, -1]
        weights, _, between, _ = np.linalg.lstsq(design, y, rcond=1e-9)
        within, left = len(y) - len(set(blocks)) - between, float(np.square(y - design @ weights).sum())
        testable = between > 0 and within > 0 and left > 0
        f = max(y @ y - left, 0) / between / (left / within) if testable else np.nan
        rows[name] = {"subjects": subjects.nunique(), "f": f, "p": special.fdtrc(between, within, f)}
    return pd.DataFrame.from_dict(rows, orient="index").assign(test="subject as block" if blocked else "one-way")


def with_q(tests: pd.DataFrame) -> pd.DataFrame:
    """Adds `q`: Benjamini and Hochberg's correction of `p` over the whole table."""
    from scipy.stats import false_discovery_control

    q = pd.Series(np.nan, tests.index)
    if "p" in tests and (known := tests["p"].notna()).any():
        q[known] = false_discovery_control(tests.loc[known, "p"])
    return tests.assign(q=q)


def repeatability(repeats: "pd.Series[float]") -> dict[str, float]:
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

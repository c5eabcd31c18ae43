"""How well raters agree with each other, with the model, and with a number from the log."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from skinoct.errors import InputError
from skinoct.stats import suggesting
from skinoct.stats.drafting.draft import Draft
from skinoct.stats.endpoint import label_of
from skinoct.stats.inference import CONFIDENCE
from skinoct.stats.log import Log, listed
from skinoct.stats.plan import Plan
from skinoct.stats.questions import OpenQuestions
from skinoct.stats.reml import Floats

AUTOMATIC, FINAL, ALL_RATERS = "automatic", "final", "all raters"
# The attribute of a table that lists its measure's fixed choices in order, if it has any.
CHOICES = "choices"
LEAST_SCANS = 3
LIMIT_SDS = 1.96
COLUMNS = ["first", "second", "scans", "icc", "icc_low", "icc_high", "bias", "bias_low", "bias_high", "sd"]
COLUMNS += [f"{limit}_limit{end}" for limit in ("lower", "upper") for end in ("", "_low", "_high")]


@dataclass(frozen=True)
class Agreement:
    """The agreement of the readings of one measure. Get one from `analyse_agreement`.

    Parameters
    ----------
    measure : str
        The column that was compared.
    readings : pandas.DataFrame
        A row for each scan, and a column for each rater and for each column of the log.
    table : pandas.DataFrame
        A row for each pair of those, with ICC(2,1), and the bias and limits of agreement of `first` less `second`.
        Each has its 95% interval. With three raters or more, the first row is their ICC together.
        For a measure of fixed choices it has `kappa`, `weighted_kappa` and the share that are the `same` instead.
    cautions : list of str
        A sentence for each rater whose readings are in no pair.
    label : str
        What figures call the measure.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"scan": [1, 2, 3] * 2, "rater": list("AAABBB"), "epidermis_um": [8, 9, 5, 7, 9, 6]})
    >>> skinoct.analyse_agreement(table).readings.columns.tolist()
    ['A', 'B']
    """

    measure: str
    readings: pd.DataFrame
    table: pd.DataFrame
    cautions: list[str]
    label: str


def independent_count(values: pd.Series[float], subjects: pd.Series[str]) -> float:
    """The number of unrelated scans that these are worth, by the design effect. Kish (1965), Survey Sampling.

    Examples
    --------
    >>> independent_count(pd.Series([1.0, 1, 5, 5, 9, 9]), pd.Series(list("aabbcc")))
    3.0
    """
    groups = values.groupby(subjects)
    n, count, sizes = len(values), groups.ngroups, groups.size()
    if count in (1, n) or not values.var():
        return n
    within = ((values - groups.transform("mean")) ** 2).sum() / (n - count)
    between = (sizes * (groups.mean() - values.mean()) ** 2).sum() / (count - 1)
    weighted_size = (sizes**2).sum() / n
    of_subjects = max(between - within, 0) * (count - 1) / (n - weighted_size)
    return float(n / (1 + (weighted_size - 1) * of_subjects / (of_subjects + within)))


def icc(ratings: Floats, independent: float | None = None) -> dict[str, float]:
    """ICC(2,1) of (scans, raters), with its interval. Shrout and Fleiss (1979), Psychol Bull 86:420.

    `independent` is the scans' `independent_count`, if some are of one subject.

    Examples
    --------
    >>> ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    >>> np.round(list(icc(ratings).values()), 2)
    array([0.29, 0.02, 0.76])
    """
    n, k = ratings.shape
    free = (independent or n) - 1
    by_scan, by_rater = ratings.mean(axis=1, keepdims=True), ratings.mean(axis=0, keepdims=True)
    scans, raters = k * by_scan.var(ddof=1), n * by_rater.var(ddof=1)
    error = ((ratings - by_scan - by_rater + ratings.mean()) ** 2).sum() / ((n - 1) * (k - 1))
    with np.errstate(divide="ignore", invalid="ignore"):  # Readings that are all alike have no interval.
        value = (scans - error) / (scans + (k - 1) * error + k * (raters - error) / n)
        of_raters, of_error = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
        df = (of_raters + of_error) ** 2 / (of_raters**2 / (k - 1) + of_error**2 / (free * (k - 1)))
        upper, lower = (stats.f.ppf((1 + CONFIDENCE) / 2, *pair) for pair in ((free, df), (df, free)))
        rest = k * raters + (k * n - k - n) * error
        low = n * (scans - upper * error) / (upper * rest + n * scans)
        high = n * (lower * scans - error) / (rest + n * lower * scans)
    return {"icc": value, "icc_low": low, "icc_high": high}


def limits_of_agreement(differences: pd.Series[float], subjects: pd.Series[str]) -> dict[str, float]:
    """Bland and Altman (1999), Stat Methods Med Res 8:135."""
    n, bias, sd = independent_count(differences, subjects), differences.mean(), differences.std(ddof=1)
    people = subjects.nunique()
    t = stats.t.ppf((1 + CONFIDENCE) / 2, (people if people > 1 else n) - 1)
    limit_se = sd * np.sqrt(1 / n + LIMIT_SDS**2 / (2 * (n - 1)))
    found = {"sd": sd}
    for name, value, se in (
        ("bias", bias, sd / np.sqrt(n)),
        ("lower_limit", bias - LIMIT_SDS * sd, limit_se),
        ("upper_limit", bias + LIMIT_SDS * sd, limit_se),
    ):
        found |= {name: value, f"{name}_low": value - t * se, f"{name}_high": value + t * se}
    return found


def kappa(
    first: pd.Series[str], second: pd.Series[str], choices: list[str], subjects: pd.Series[str]
) -> dict[str, float]:
    """Cohen's (1960) kappa with its interval, and with linear weights for choices that are in order (Cohen 1968)."""
    from statsmodels.stats.inter_rater import cohens_kappa

    counts = pd.crosstab(first, second).reindex(index=choices, columns=choices, fill_value=0).to_numpy()
    alike = (first == second).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):  # Answers that are all the same have no kappa.
        plain, weighted = cohens_kappa(counts), cohens_kappa(counts, wt="linear", return_results=False)
        half = LIMIT_SDS * np.sqrt(plain.var_kappa * len(alike) / independent_count(alike, subjects))
    low, high = np.clip([plain.kappa - half, plain.kappa + half], -1, 1)
    return {
        "same": alike.mean(),
        "kappa": plain.kappa,
        "kappa_low": low,
        "kappa_high": high,
        "weighted_kappa": weighted,
    }


def agreement_of(table: pd.DataFrame, measure: str, against: list[str], scan: str, rater: str, plan: Plan) -> Agreement:
    """Compare a table's readings. It has a row for each scan and rater or, with no column of raters, for each scan.

    Of the plan, only who is one person is used.
    """
    log = Log(table)
    for name in (measure, *against, *filter(None, plan.person)):
        if not log.column(name):
            raise InputError(f"there is no column {name}; give one of {listed(log.typed_columns)}")
    person = [log.column(name) or "" for name in (plan.person if plan.states("subject") else ["subject"])]
    log = Log(table, plan.rename, exact=log.column(scan) or "")
    if not (plan.states("subject") or any(person)):
        _ask_for_subjects(log, scan, [scan, rater, measure, *against])
    column = log.column(measure) or ""
    choices = list(table.attrs.get(CHOICES, ())) or ([] if log.is_numeric(column) else log.levels(column))
    readings = _by_rater(log, measure, scan, rater, bool(choices))
    ours = list(readings.columns)
    raters = [name for name in ours if name not in (AUTOMATIC, FINAL)]
    for name in against:
        if name in readings:
            raise InputError(f"a rater and a column are both called {name}; rename one")
        values = pd.Series(_values(log, name, bool(choices))).groupby(_scans(log, scan))
        readings[name] = values.first() if choices else values.mean()
    pairs = [*combinations(raters, 2), *((name, AUTOMATIC) for name in ours if name != AUTOMATIC and AUTOMATIC in ours)]
    pairs += [(name, other) for other in against for name in ours]
    rows = list(_rows(readings, _subjects(log, scan, person), raters, pairs, choices))
    if not rows:
        raise InputError(
            f"no two readings of {measure} share {LEAST_SCANS} scans; have a second rater read them, or compare with a "
            "column of the log" + ("" if log.column(rater) else "; --against names it, and --rater the raters' column")
        )
    compared = {row[place] for row in rows for place in ("first", "second")}
    cautions = [
        f"{name} shares fewer than {LEAST_SCANS} scans with any other reading, so these are left out: "
        f"{listed(readings[name].dropna().index)}. If the name is a slip, correct it."
        for name in readings.columns
        if name not in compared and readings[name].count()
    ]
    label = label_of(measure, {}, log.named(measure))
    return Agreement(measure, readings, pd.DataFrame(rows, columns=None if choices else COLUMNS), cautions, label)


def _ask_for_subjects(log: Log, scan: str, taken: list[str]) -> None:
    """One person's scans are alike, so ask which column names the person if any could."""
    scans = _scans(log, scan).nunique()
    free = [name for name in log.typed_columns if name not in map(log.column, taken)]
    found = [name for name in suggesting.subject_columns(log, free) if 1 < len(log.levels(name)) <= 0.8 * scans]
    if found := [name for name in found if not (log.column(scan) and log.varies(name, [log.column(scan) or ""]))]:
        draft = Draft(log.table, Plan(), {})
        draft.ask_for("subject", "Which column names the person?", [*found, ""], "None: each scan is of another")
        raise OpenQuestions(draft.questions)


def _scans(log: Log, scan: str) -> pd.Series[str]:
    return pd.Series(log.labels(log.column(scan) or "") if log.column(scan) else log.row_names())


def _subjects(log: Log, scan: str, person: list[str]) -> pd.Series[str]:
    """Give each scan's subject. One with no subject is taken to be of a subject of its own."""
    scans, subjects = _scans(log, scan), pd.Series([" ".join(key) if all(key) else "" for key in log.keys(person)])
    return subjects.mask(subjects == "", "scan " + scans).groupby(scans).first()


def _rater_names(typed: list[str]) -> list[str]:
    """Only case, spaces and stops are no difference: the initials NA are no blank, and RT is not R."""
    keys = {name: re.sub(r"[\s.]", "", name.casefold()) for name, _ in Counter(typed).most_common()}
    usual = {key: name for name, key in reversed(keys.items())} | {AUTOMATIC: AUTOMATIC}
    return [usual[keys[name]] for name in typed]


def _values(log: Log, name: str, are_choices: bool) -> list[str | None] | Floats:
    column = log.column(name) or ""
    return [label or None for label in log.labels(column)] if are_choices else log.numbers(column)


def _by_rater(log: Log, measure: str, scan: str, rater: str, are_choices: bool) -> pd.DataFrame:
    """The final readings are a column too, unless they are all one rater's."""
    column = log.column(rater)
    if column and not log.column(scan):
        raise InputError(f"--scan {scan}: no such column; name what was read by one of {listed(log.typed_columns)}")
    names = _rater_names(log.texts(column)) if column else measure
    rows = pd.DataFrame({"scan": _scans(log, scan), "rater": names, "value": _values(log, measure, are_choices)})
    finals = [suggesting.is_one_of(label, suggesting.YES + suggesting.OTHER_YES) for label in log.labels(FINAL)]
    rows = rows.assign(final=finals).dropna(subset="value")
    for problem, wrong in (
        ("has no scan or no rater; fill it in", (rows[["scan", "rater"]] == "").any(axis=1)),
        ("is a second reading of its scan by one rater; keep one", rows.duplicated(["scan", "rater"])),
        ("is a second final reading of its scan; keep one", rows["final"] & rows.duplicated(["scan", "final"])),
    ):
        if wrong.any():
            raise InputError(f"{log.row_names()[wrong[wrong].index[0]]} {problem}")
    readings = rows.pivot(index="scan", columns="rater", values="value").rename_axis(columns=None)
    final = rows[rows["final"]]
    if final["rater"].nunique() > 1 and FINAL not in readings:
        readings[FINAL] = final.set_index("scan")["value"]
    return readings


def _rows(
    readings: pd.DataFrame,
    subjects: pd.Series[str],
    raters: list[str],
    pairs: list[tuple[str, str]],
    choices: list[str],
) -> Iterator[dict[str, object]]:
    def correlation(read: pd.DataFrame) -> dict[str, float]:
        return {"scans": len(read), **icc(read.to_numpy(), independent_count(read.mean(axis=1), subjects[read.index]))}

    complete = readings[raters].dropna()
    if len(raters) > 2 and not choices and len(complete) >= LEAST_SCANS:
        yield {"first": ALL_RATERS, "second": "", **correlation(complete)}
    for first, second in pairs:
        both = readings[[first, second]].dropna()
        if len(both) >= LEAST_SCANS and choices:
            found = kappa(both[first], both[second], choices, subjects[both.index])
            yield {"first": first, "second": second, "scans": len(both), **found}
        elif len(both) >= LEAST_SCANS:
            limits = limits_of_agreement(both[first] - both[second], subjects[both.index])
            yield {"first": first, "second": second, **correlation(both), **limits}

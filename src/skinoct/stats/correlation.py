"""An endpoint against another number, within subjects and between them.

Bland and Altman (1995), BMJ 310:446 and 310:633.
"""

import numpy as np
import pandas as pd
from scipy import stats

from skinoct.stats.counting import COUNTED, outcomes, values_of
from skinoct.stats.endpoint import CELL, Endpoint
from skinoct.stats.inference import CONFIDENCE

COLUMNS = ["site", "against", "kind", "subjects", "r", "low", "high", "p", "df"]


def paired_values(endpoint: Endpoint, other: str) -> pd.DataFrame:
    """The cells that have both numbers, with the second as `other`."""
    log, plan = endpoint.design.log, endpoint.design.plan
    values = np.where(outcomes(log, plan, other) == COUNTED, values_of(log, plan, other), np.nan)
    means = endpoint.design.rows.assign(other=values).groupby(CELL)["other"].mean()
    return endpoint.cells.join(means, on=CELL).dropna(subset="other")


def correlations(endpoint: Endpoint) -> pd.DataFrame:
    rows = []
    for other in endpoint.design.plan.correlate:
        if endpoint.design.log.column(other) == endpoint.column:
            continue
        for part, cells in paired_values(endpoint, other).groupby("part"):
            subjects = cells.groupby("subject")[["value", "other"]]
            place = {"site": part, "against": other, "subjects": subjects.ngroups}
            within = cells[["value", "other"]] - subjects.transform("mean")
            rows.append(place | {"kind": "within subjects"} | _tested(within, len(cells) - subjects.ngroups - 1))
            rows.append(place | {"kind": "between subjects"} | _tested(subjects.mean(), subjects.ngroups - 2))
    return pd.DataFrame(rows, columns=COLUMNS).dropna(subset="r")


def _tested(pairs: pd.DataFrame, df: int) -> dict[str, float]:
    """Pearson's r with its t test, and Fisher's interval."""
    if df < 2 or (pairs.round(9).nunique() < 2).any():
        return {}
    r = np.clip(pairs["value"].corr(pairs["other"]), -1, 1)
    with np.errstate(divide="ignore"):
        half = stats.norm.ppf((1 + CONFIDENCE) / 2) / np.sqrt(df - 1)
        low, high = np.tanh(np.arctanh(r) + np.array([-half, half]))
        p = 2 * stats.t.sf(abs(r) * np.sqrt(df / (1 - r**2)), df)
    return {"r": r, "low": low, "high": high, "p": p, "df": df}

"""A trial's linear mixed model."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

LEAST_SUBJECTS = 3
NESTED = {"between a subject's sites or sides": ("site", "side"), "between a subject's visits": ("visit",)}
# Either can stop short when a variance is near 0, so the better of the two is kept.
OPTIMISERS = ("powell", "lbfgs")


def mixed_model(
    cells: pd.DataFrame, visits: Sequence[str], levels: Mapping[str, Sequence[str]], interactions: bool
) -> tuple[pd.DataFrame, list[str]]:
    """REML estimates of `value ~ visit * (treatment + group) + site`, and sentences that describe the fit.

    Each subject has a random intercept, and so has each of its sites and sides, and each of its visits, where those
    have several values.
    The first of each factor's `levels` is its reference. Without `interactions`, the * is a +.
    """
    from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

    subjects = cells["subject"].to_numpy()
    if not LEAST_SUBJECTS <= len(set(subjects)) < len(cells):
        return pd.DataFrame(), [
            f"A mixed model needs {LEAST_SUBJECTS} subjects, some of them with more than one value."
        ]
    design, parts = _design(cells, visits, levels, interactions), {}
    for name, keys in NESTED.items():
        numbers = cells.groupby(["subject", *keys], observed=True).ngroup()
        if len(set(subjects)) < numbers.nunique() < len(cells):
            parts[name] = [pd.get_dummies(own, dtype=float) for _, own in numbers.groupby(subjects)]
    labels, matrices = ([[take(each) for each in part] for part in parts.values()] for take in (list, np.asarray))
    nested = VCSpec(list(parts), labels, matrices) if parts else None
    model = MixedLM(cells["value"].to_numpy(), design.to_numpy(), subjects, np.ones((len(cells), 1)), nested)
    fits = []
    for method in OPTIMISERS:
        with suppress(np.linalg.LinAlgError, ValueError), warnings.catch_warnings(action="ignore"):
            fits.append(model.fit(method=method))
    fit = max(
        (each for each in fits if each.converged and np.isfinite(each.llf)), key=lambda each: each.llf, default=None
    )
    if fit is None:
        return pd.DataFrame(), ["The mixed model did not converge: there are too few subjects, or too little scatter."]
    with warnings.catch_warnings(action="ignore"):  # A variance of 0 has no standard error.
        count = design.shape[1]
        low, high = fit.conf_int()[:count].T
        figures = {"estimate": fit.fe_params, "se": fit.bse_fe, "low": low, "high": high, "p": fit.pvalues[:count]}
    spreads = {"between subjects": fit.cov_re[0, 0], "residual": fit.scale}
    spreads |= dict(zip(parts, fit.vcomp, strict=True))
    note = ", ".join(f"{name} {variance**0.5:.3g}" for name, variance in spreads.items())
    return pd.DataFrame({"term": design.columns, **figures}), [f"The mixed model's standard deviations: {note}."]


def _design(
    cells: pd.DataFrame, visits: Sequence[str], levels: Mapping[str, Sequence[str]], interactions: bool
) -> pd.DataFrame:
    """Built here and not from a formula, which would run the users' names as code. Redundant terms are left out."""

    def indicators(factor: str, names: Sequence[str]) -> dict[str, "pd.Series[bool]"]:
        return {f"{factor} {name}": cells[factor] == name for name in names[1:]}

    times = indicators("visit", visits)
    arms = indicators("treatment", levels["treatment"]) | indicators("group", levels["group"])
    both = {f"{time} x {arm}": times[time] & arms[arm] for time in times for arm in arms if interactions}
    design = pd.DataFrame({"intercept": 1.0}, cells.index)
    for name, column in (times | arms | indicators("site", levels["site"]) | both).items():
        wider = pd.concat([design, column.astype(float).rename(name)], axis=1)
        design = wider if np.linalg.matrix_rank(wider.to_numpy()) == wider.shape[1] else design
    return design

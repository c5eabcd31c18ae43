"""A linear model with an unstructured covariance over visits, by REML, with Kenward and Roger's standard errors.

Kenward and Roger (1997), Biometrics 53:983. The parameters are the covariance's own entries, so the terms in its second
derivatives vanish. That is "Kenward-Roger-Linear" in R's mmrm package.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_STEPS, MOST_HALVINGS = 60, 20
# The rise in log likelihood that one more step would bring.
CONVERGED = 1e-10
# Residuals this small, relative to the values, are rounding.
NO_SCATTER = 1e-9


@dataclass(frozen=True)
class Fit:
    """`covariances` is (groups, visits, visits). The others have a value for each coefficient.

    `unadjusted_se` takes the covariance as known, as generalised least squares does.
    """

    coefficients: Floats
    se: Floats
    unadjusted_se: Floats
    degrees_of_freedom: Floats
    covariances: Floats


@dataclass(frozen=True)
class _Problem:
    """A missed visit is zeros throughout. `slopes` is (parameters, subjects, visits, visits): the derivative of each
    subject's covariance by each parameter."""

    values: Floats
    design: Floats
    slopes: Floats
    padding: Floats


class _Likelihood:
    """The restricted likelihood at one covariance. It raises LinAlgError unless that is positive definite."""

    def __init__(self, problem: _Problem, parameters: Floats) -> None:
        self.problem, self.parameters = problem, parameters
        covariance = np.tensordot(parameters, problem.slopes, 1) + problem.padding
        root = np.linalg.cholesky(covariance)
        self.precision = np.linalg.inv(covariance) - problem.padding
        self.weighted_design = self.precision @ problem.design
        information = np.tensordot(problem.design, self.weighted_design, ((0, 1), (0, 1)))
        self.coefficient_covariance = np.linalg.inv(information)
        self.coefficients = self.coefficient_covariance @ np.tensordot(problem.values, self.weighted_design, 2)
        residuals = problem.values - problem.design @ self.coefficients
        self.weighted_residuals = (self.precision @ residuals[..., None])[..., 0]
        log_determinants = 2 * np.log(np.diagonal(root, axis1=1, axis2=2)).sum() + np.linalg.slogdet(information)[1]
        self.value = -(log_determinants + (residuals * self.weighted_residuals).sum()) / 2

    @cached_property
    def sloped_design(self) -> Floats:
        return self.problem.slopes @ self.weighted_design

    @cached_property
    def information_slopes(self) -> Floats:
        """Kenward and Roger's P, but for its sign: (parameters, coefficients, coefficients)."""
        return np.tensordot(self.sloped_design, self.weighted_design, ((1, 2), (0, 1)))

    def derivatives(self) -> tuple[Floats, Floats, Floats]:
        """The score, the expected information and the observed information."""
        covariance = self.coefficient_covariance
        whole = self.precision @ self.problem.slopes
        fitted = covariance @ self.information_slopes
        sloped_residuals = (self.problem.slopes @ self.weighted_residuals[..., None])[..., 0]

        traces = np.einsum("kstt->k", whole) - np.einsum("kcc->k", fitted)
        score = (np.tensordot(sloped_residuals, self.weighted_residuals, 2) - traces) / 2
        expected = (
            _inner(whole, whole.swapaxes(-1, -2))
            - 2 * _inner(self.sloped_design @ covariance, self.precision @ self.sloped_design)
            + _inner(fitted, fitted.swapaxes(-1, -2))
        ) / 2
        explained = np.tensordot(sloped_residuals, self.weighted_design, 2)
        empirical = _inner(sloped_residuals, self.precision @ sloped_residuals[..., None])
        return score, expected, empirical - explained @ covariance @ explained.T - expected


def _inner(first: Floats, second: Floats) -> Floats:
    """The sum of products of each of `first` with each of `second`."""
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T


def fit_unstructured(values: Floats, design: Floats, groups: NDArray[np.intp]) -> Fit | None:
    """None if the likelihood has no maximum, as with too few subjects or no scatter.

    `values` is (subjects, visits), with NaN for a missed visit. `design` is (subjects, visits, coefficients), of full
    rank. `groups` numbers each subject's group from 0, and each group has a covariance of its own.

    Examples
    --------
    >>> fit = fit_unstructured(np.array([[1.0], [2.0], [6.0]]), np.ones((3, 1, 1)), np.zeros(3, int))
    >>> fit.coefficients.round(3), fit.se.round(3), fit.degrees_of_freedom.round(3)
    (array([3.]), array([1.528]), array([2.]))
    """
    seen = np.isfinite(values)
    values, design = np.where(seen, values, 0), np.where(seen[..., None], design, 0)
    # In these units the steps are as well conditioned for a ratio near 1 as for a count of thousands.
    column_scales = np.linalg.norm(design, axis=(0, 1))
    design = design / column_scales
    residuals = values[seen] - design[seen] @ np.linalg.lstsq(design[seen], values[seen])[0]
    scale = residuals.std()
    if scale <= NO_SCATTER * np.abs(values).max():
        return None

    patterns = _patterns(int(groups.max()) + 1, values.shape[1])
    slopes = patterns[:, groups] * (seen[:, :, None] & seen[:, None, :])
    problem = _Problem(values / scale, design, slopes, np.eye(values.shape[1]) * ~seen[..., None])
    try:
        best = _maximised(_Likelihood(problem, np.einsum("kgtt->k", patterns)))
        adjusted, degrees = _kenward_roger(best)
    except np.linalg.LinAlgError:
        return None
    if adjusted.min() <= 0:
        return None
    units = scale / column_scales
    return Fit(
        best.coefficients * units,
        np.sqrt(adjusted) * units,
        np.sqrt(np.diag(best.coefficient_covariance)) * units,
        degrees,
        np.tensordot(best.parameters, patterns, 1) * scale**2,
    )


def _patterns(groups: int, visits: int) -> Floats:
    """(parameters, groups, visits, visits), with ones where each parameter stands."""
    places = [(group, row, column) for group in range(groups) for row in range(visits) for column in range(row + 1)]
    patterns = np.zeros((len(places), groups, visits, visits))
    for pattern, (group, row, column) in zip(patterns, places, strict=True):
        pattern[group, row, column] = pattern[group, column, row] = 1
    return patterns


def _maximised(current: _Likelihood) -> _Likelihood:
    """Newton's method, with Fisher's scoring where the likelihood is not concave."""
    for _ in range(MOST_STEPS):
        score, expected, observed = current.derivatives()
        concave = np.linalg.eigvalsh(observed)[0] > 0
        step = np.asarray(np.linalg.solve(observed if concave else expected, score), float)
        if concave and score @ step < CONVERGED:
            return current
        current = _uphill(current, step)
    raise np.linalg.LinAlgError("the likelihood has no maximum")


def _uphill(current: _Likelihood, step: Floats) -> _Likelihood:
    for halvings in range(MOST_HALVINGS):
        try:
            trial = _Likelihood(current.problem, current.parameters + step / 2**halvings)
        except np.linalg.LinAlgError:
            continue
        if trial.value >= current.value:
            return trial
    raise np.linalg.LinAlgError("no step raises the likelihood")


def _kenward_roger(best: _Likelihood) -> tuple[Floats, Floats]:
    """Each coefficient's adjusted variance and degrees of freedom. For one coefficient those are Satterthwaite's."""
    covariance, slopes = best.coefficient_covariance, best.information_slopes
    uncertainty = np.linalg.inv(best.derivatives()[2])
    mixed = best.precision @ np.tensordot(uncertainty, best.sloped_design, 1)
    bias = np.tensordot(best.sloped_design, mixed, ((0, 1, 2), (0, 1, 2)))
    bias -= (slopes @ covariance @ np.tensordot(uncertainty, slopes, 1)).sum(axis=0)
    gradients = np.einsum("kcc->ck", covariance @ slopes @ covariance)
    degrees = 2 * np.diag(covariance) ** 2 / np.einsum("ck,kl,cl->c", gradients, uncertainty, gradients)
    return np.diag(covariance + 2 * covariance @ bias @ covariance), degrees

"""A linear model with an unstructured covariance over visits, by REML, with Kenward and Roger's standard errors.

Kenward and Roger (1997), Biometrics 53:983. The parameters are the covariance's own entries, so the terms in its second
derivatives vanish. That is "Kenward-Roger-Linear" in R's mmrm package.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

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
    """The data, in which a missed visit is zeros throughout.

    `patterns` is (parameters of a group, visits, visits), with ones where each parameter stands in the covariance.
    """

    values: Floats
    design: Floats
    seen: NDArray[np.bool_]
    groups: NDArray[np.intp]
    patterns: Floats

    @cached_property
    def members(self) -> list[NDArray[np.bool_]]:
        return [self.groups == group for group in range(self.groups.max() + 1)]

    def covariances(self, parameters: Floats) -> Floats:
        return np.tensordot(parameters.reshape(len(self.members), -1), self.patterns, 1)

    def sandwiches(self, first: Floats, second: Floats) -> Floats:
        """Sum `first.T @ slope @ second` over subjects, for the covariance's slope by each parameter."""
        products = (np.tensordot(first[own], second[own], (0, 0)) for own in self.members)
        return np.concatenate([np.tensordot(self.patterns, product, ((1, 2), (0, 2))) for product in products])

    def traces(self, first: Floats, second: Floats) -> Floats:
        """Sum the trace of `slope @ first @ other slope @ second` over subjects, for each two parameters."""
        products = (np.tensordot(first[own], second[own], (0, 0)) for own in self.members)
        halves = (np.tensordot(self.patterns, product, ((1, 2), (0, 2))) for product in products)
        return np.asarray(block_diag(*(_inner(half, self.patterns) for half in halves)))


class _Likelihood:
    """The restricted likelihood at one covariance. It raises LinAlgError unless that is positive definite."""

    def __init__(self, problem: _Problem, parameters: Floats) -> None:
        self.problem, self.parameters, seen = problem, parameters, problem.seen
        padding = np.eye(seen.shape[1]) * ~seen[..., None]
        covariance = problem.covariances(parameters)[problem.groups] * (seen[:, :, None] & seen[:, None, :]) + padding
        root = np.linalg.cholesky(covariance)
        self.precision = np.linalg.inv(covariance) - padding
        self.weighted_design = self.precision @ problem.design
        information = np.tensordot(problem.design, self.weighted_design, ((0, 1), (0, 1)))
        self.coefficient_covariance = np.linalg.inv(information)
        self.coefficients = self.coefficient_covariance @ np.tensordot(problem.values, self.weighted_design, 2)
        residuals = (problem.values - problem.design @ self.coefficients)[..., None]
        self.weighted_residuals = self.precision @ residuals
        log_determinants = 2 * np.log(np.diagonal(root, axis1=1, axis2=2)).sum() + np.linalg.slogdet(information)[1]
        self.value = -(log_determinants + (residuals * self.weighted_residuals).sum()) / 2

    @cached_property
    def information_slopes(self) -> Floats:
        """This is Kenward and Roger's P, but for its sign: (parameters, coefficients, coefficients)."""
        return self.problem.sandwiches(self.weighted_design, self.weighted_design)

    @cached_property
    def derivatives(self) -> tuple[Floats, Floats, Floats]:
        """These are the score, the expected information and the observed information."""
        problem, precision, covariance = self.problem, self.precision, self.coefficient_covariance
        leverage = self.weighted_design @ covariance @ self.weighted_design.mT
        scatter = self.weighted_residuals @ self.weighted_residuals.mT
        fitted = covariance @ self.information_slopes
        excess = np.array([(scatter + leverage - precision)[own].sum(axis=0) for own in problem.members])
        expected = (problem.traces(precision, precision - 2 * leverage) + _inner(fitted, fitted.mT)) / 2
        explained = problem.sandwiches(self.weighted_residuals, self.weighted_design)[:, 0]
        observed = problem.traces(precision, scatter) - explained @ covariance @ explained.T - expected
        return _inner(excess, problem.patterns).ravel() / 2, expected, observed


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

    problem = _Problem(values / scale, design, seen, groups, _patterns(values.shape[1]))
    try:
        best = _maximised(_Likelihood(problem, np.tile(np.einsum("ktt->k", problem.patterns), len(problem.members))))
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
        problem.covariances(best.parameters) * scale**2,
    )


def _patterns(visits: int) -> Floats:
    rows, columns = np.tril_indices(visits)
    patterns = np.zeros((len(rows), visits, visits))
    patterns[range(len(rows)), rows, columns] = patterns[range(len(rows)), columns, rows] = 1
    return patterns


def _maximised(current: _Likelihood) -> _Likelihood:
    """Newton's method, with Fisher's scoring where the likelihood is not concave."""
    for _ in range(MOST_STEPS):
        score, expected, observed = current.derivatives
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
    covariance, slopes, patterns = best.coefficient_covariance, best.information_slopes, best.problem.patterns
    uncertainty = np.linalg.inv(best.derivatives[2])
    bias = -(slopes @ covariance @ np.tensordot(uncertainty, slopes, 1)).sum(axis=0)
    for group, own in enumerate(best.problem.members):
        block = slice(group * len(patterns), (group + 1) * len(patterns))
        of_entries = np.tensordot(patterns, np.tensordot(uncertainty[block, block], patterns, 1), (0, 0))
        design, weights = best.weighted_design[own], np.tensordot(best.precision[own], of_entries, ((1, 2), (1, 2)))
        bias += np.tensordot(design, weights @ design, ((0, 1), (0, 1)))
    gradients = np.einsum("kcc->ck", covariance @ slopes @ covariance)
    degrees = 2 * np.diag(covariance) ** 2 / np.einsum("ck,kl,cl->c", gradients, uncertainty, gradients)
    return np.diag(covariance + 2 * covariance @ bias @ covariance), degrees

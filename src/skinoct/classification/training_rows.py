"""The rows that a model is fitted to, made so that nothing but the tissue tells their classes apart."""

import numpy as np

from skinoct.classification.labelled_rows import Indices
from skinoct.layers import Floats

# Each class gives the same number of training rows, so that a fold's mix of classes cannot tilt its scores.
ROWS_PER_CLASS = (5, 600)
# Classes whose usual areas differ by less than this factor are of one size.
LIKE_AREAS = 1.2


def balanced(classes: Indices, seed: int) -> Indices:
    """Rows that hold each class equally often: small classes are repeated, and very large ones sampled."""
    rng, size = np.random.default_rng(seed), int(np.clip(np.bincount(classes).max(), *ROWS_PER_CLASS))
    return np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(classes == each)), size) for each in np.unique(classes)]
    )


def with_like_scatter(values: Floats, classes: Indices, areas: Floats) -> Floats:
    """Each class spread about its mean until it scatters as much as any class of smaller regions does.

    Small regions have the same features as large ones only on average. They scatter more, and a curved boundary would
    tell them apart by that alone. `areas` is NaN where the size is unknown, or is not to be made up for.

    Examples
    --------
    >>> with_like_scatter(np.array([[4.0], [6], [0], [6]]), np.array([0, 0, 1, 1]), np.array([900, 900, 100, 100])).T
    array([[2., 8., 0., 6.]])
    """
    members = [classes == each for each in np.unique(classes)]
    usual_areas = np.array([np.median(areas[own]) for own in members])
    scatters = np.array([values[own].std(axis=0) for own in members])
    spread = values.copy()
    for own, area, scatter in zip(members, usual_areas, scatters, strict=True):
        if (smaller := usual_areas * LIKE_AREAS < area).any():
            factors = np.maximum(scatters[smaller].max(axis=0) / np.where(scatter > 0, scatter, np.inf), 1)
            mean = values[own].mean(axis=0)
            spread[own] = mean + factors * (values[own] - mean)
    return spread

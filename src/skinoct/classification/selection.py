"""Choosing a few of the features. Validation does it again in each fold, from the training rows alone."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from skinoct.classification.feature_set import ATTENUATION
from skinoct.classification.labelled_rows import Indices
from skinoct.errors import InputError
from skinoct.layers import Floats

PAPER_SIX = (
    "attenuation",
    "entropy",
    "glcm_entropy_0",
    "glcm_correlation_0",
    "glcm_correlation_135",
    "glcm_homogeneity_135",
)
SUBSETS = ("supervised", "pca", "paper", "all")
CHOSEN = len(PAPER_SIX)
# This share of a feature's variance is taken for noise, so that one is not chosen for a sliver that is its own.
NOISE_SHARE = 0.05


def select(subset: str, values: Floats, classes: Indices, names: Sequence[str]) -> list[int]:
    """The columns of `subset`: one of `SUBSETS`, or names with commas between them."""
    if subset == "all":
        return list(range(len(names)))
    if subset == "supervised":
        return _stepwise(StandardScaler().fit_transform(values), classes)
    if subset == "pca":
        return _by_components(StandardScaler().fit_transform(values))
    wanted = PAPER_SIX if subset == "paper" else named_in(subset)
    if absent := [name for name in wanted if name not in names]:
        raise InputError(
            f"the feature {absent[0]} is not in the table, or is mostly empty; use supervised, pca, all, or other names"
        )
    return [names.index(name) for name in wanted]


def named_in(subset: str) -> list[str]:
    """
    Examples
    --------
    >>> named_in("apparent_attenuation_per_mm, tile_sd,mean")
    ['attenuation', 'sd', 'mean']
    """
    typed = (name.strip().removeprefix("tile_") for name in subset.split(","))
    return list(dict.fromkeys("attenuation" if ATTENUATION.fullmatch(name) else name for name in typed))


def _stepwise(values: Floats, classes: Indices) -> list[int]:
    """Forward selection: each is the feature that explains most of what those before it leave of the classes."""
    left = np.eye(classes.max() + 1)[classes]
    left -= left.mean(axis=0)
    chosen: list[int] = []
    for _ in range(min(CHOSEN, values.shape[1])):
        gains = np.square(values.T @ left).sum(axis=1) / (np.square(values).sum(axis=0) + NOISE_SHARE * len(values))
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        direction = values[:, chosen[-1:]] / max(float(np.linalg.norm(values[:, chosen[-1]])), 1e-12)
        values, left = (each - direction @ (direction.T @ each) for each in (values, left))
    return chosen


def _by_components(values: Floats) -> list[int]:
    """The paper's: the feature that weighs most in each leading principal component, of those not yet taken."""
    with warnings.catch_warnings(action="ignore"):  # Constant features explain no variance.
        components = PCA(svd_solver="covariance_eigh").fit(values).components_
    chosen: list[int] = []
    for component in components[:CHOSEN]:
        by_weight = np.argsort(-np.abs(component).round(9), kind="stable")
        chosen.append(next(int(at) for at in by_weight if at not in chosen))
    return chosen

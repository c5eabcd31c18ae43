"""The texture paper's classifiers: normalise, select features, fit.

A saved classifier is the rows that it learned from, as JSON, and is fitted again when loaded. Loading so runs no
stored code, and does not depend on the scikit-learn that saved it.
"""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from skinoct.classification.feature_set import ATTENUATION, SETTINGS, FeatureSet, check_alike
from skinoct.classification.feature_table import Features, as_features
from skinoct.errors import InputError
from skinoct.files import read_versioned, versioned, write_whole
from skinoct.layers import Floats

KIND, FORMAT_VERSION, FILE = "classifier", 1, "classifier.json"
METHODS: dict[str, Callable[[], Any]] = {
    "linear-svm": lambda: LinearSVC(dual=False),
    "quadratic-svm": lambda: SVC(kernel="poly", degree=2, coef0=1, gamma="auto"),
    "logistic": lambda: LogisticRegression(max_iter=300),
    "knn": lambda: KNeighborsClassifier(5, algorithm="brute"),
    "lda": lambda: LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05),
    "network": lambda: MLPClassifier(10, solver="lbfgs", alpha=1.0, max_iter=40, random_state=0),
}
PAPER_SIX = (
    "attenuation",
    "entropy",
    "glcm_entropy_0",
    "glcm_correlation_0",
    "glcm_correlation_135",
    "glcm_homogeneity_135",
)
COMPONENTS = 6
# Each class gives the same number of training rows, so that a fold's mix of classes cannot tilt its scores.
ROWS_PER_CLASS = (5, 600)
MAX_CLASSES = 20

Indices = NDArray[np.int_]


def balanced(classes: Indices, seed: int) -> Indices:
    """Rows that hold each class equally often: small classes are repeated, and very large ones sampled."""
    rng, size = np.random.default_rng(seed), int(np.clip(np.bincount(classes).max(), *ROWS_PER_CLASS))
    return np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(classes == each)), size) for each in np.unique(classes)]
    )


def select(subset: str, values: Floats, names: Sequence[str]) -> list[int]:
    """The columns of `subset`: `pca`, `paper`, `all`, or names with commas between them."""
    if subset == "all":
        return list(range(len(names)))
    if subset == "pca":
        chosen: list[int] = []
        with warnings.catch_warnings(action="ignore"):  # Constant features explain no variance.
            components = PCA(svd_solver="covariance_eigh").fit(StandardScaler().fit_transform(values)).components_
        # The feature that weighs most in each leading component, of those not yet taken.
        for component in components[:COMPONENTS]:
            chosen.append(
                next(int(at) for at in np.argsort(-np.abs(component).round(9), kind="stable") if at not in chosen)
            )
        return chosen
    typed = [name.strip() for name in subset.split(",")]
    wanted = (
        PAPER_SIX if subset == "paper" else ["attenuation" if ATTENUATION.fullmatch(name) else name for name in typed]
    )
    if absent := [name for name in wanted if name not in names]:
        raise InputError(
            f"the feature {absent[0]} is not in the table, or is mostly empty; use pca, all, or other names"
        )
    return [names.index(name) for name in wanted]


def fitted(method: str, values: Floats, classes: Indices) -> Callable[[Floats], Floats]:
    """Returns a function from rows to a score for each class, on a scale like that of log-probabilities."""
    scaler = StandardScaler().fit(values)
    with warnings.catch_warnings(action="ignore"):  # The network is stopped early on purpose.
        model = METHODS[method]().fit(scaler.transform(values), classes)

    def scores(rows: Floats) -> Floats:
        if not hasattr(model, "decision_function"):
            return np.log(model.predict_proba(scaler.transform(rows)) + 0.02)
        found = model.decision_function(scaler.transform(rows))
        return np.column_stack([-found / 2, found / 2]) if found.ndim == 1 else found

    return scores


@dataclass(frozen=True)
class Classifier:
    """`sharpness` scales the scores so that they are probabilities on held-out subjects, with the classes equally
    common. `window` is the usual (height, width) of the regions that it learned from."""

    method: str
    classes: list[str]
    features: list[str]
    settings: dict[str, Any]
    sharpness: float
    window: list[int] | None
    rows: list[list[float]]
    row_classes: list[int]

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_whole(Path(folder, FILE), self.text())

    def text(self) -> str:
        return versioned(KIND, FORMAT_VERSION, {name: getattr(self, name) for name in self.__dataclass_fields__})

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Classifier":
        with read_versioned(Path(folder, FILE), KIND, FORMAT_VERSION) as stored:
            loaded = cls(**{name: stored[name] for name in cls.__dataclass_fields__})
            if len(loaded.rows) > MAX_CLASSES * ROWS_PER_CLASS[1] or not isinstance(loaded.settings, dict):
                raise ValueError("it is not as skinoct writes it")
            if not all(isinstance(name, str) for name in loaded.features + loaded.classes) or not all(
                isinstance(size, int) and size > 0 for size in loaded.window or ()
            ):
                raise ValueError("its names or its window are not as skinoct writes them")
            loaded._probabilities(pd.DataFrame(loaded.rows[:1], columns=loaded.features))
        return loaded

    @cached_property
    def _scores(self) -> Callable[[Floats], Floats]:
        return fitted(self.method, np.array(self.rows, float), np.array(self.row_classes))

    def probabilities(self, features: FeatureSet) -> pd.DataFrame:
        """A column for each class. A row that lacks one of the classifier's features is NaN."""
        check_alike(features.settings, self.settings, "these features", "the classifier's")
        if absent := [name for name in self.features if name not in features.values]:
            raise InputError(f"the table lacks the feature {absent[0]}; make it with `skinoct features`")
        return self._probabilities(features.values[self.features])

    def predict(self, features: Features) -> pd.DataFrame:
        """Each region with its class, and its probability of each."""
        features = as_features(features)
        found = self.probabilities(features)
        predicted = found.dropna().idxmax(axis=1).reindex(found.index, fill_value="")
        about = features.about.drop(columns=list(SETTINGS), errors="ignore")
        return pd.concat([about.assign(predicted=predicted), found.add_prefix("probability_")], axis=1)

    def _probabilities(self, values: pd.DataFrame) -> pd.DataFrame:
        whole = values.dropna()
        found = softmax(self.sharpness * self._scores(whole.to_numpy()), axis=1) if len(whole) else None
        return pd.DataFrame(found, whole.index, self.classes, dtype=float).reindex(values.index)

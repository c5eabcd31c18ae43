"""The texture paper's six classifiers: scikit-learn fits them, and only their arrays are kept."""

import warnings
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from skinoct.classification.labelled_rows import Indices
from skinoct.classification.models import FittedModel, Form, Linear, Neighbours, Network, Quadratic
from skinoct.layers import Floats

HIDDEN_UNITS = 10


def _for_each_class(weights: Floats) -> Floats:
    """Of two classes, scikit-learn gives only the second's lead over the first, in the last axis."""
    return weights * [-0.5, 0.5] if weights.shape[-1] == 1 else weights


def _linear(model: Any) -> Linear:
    return Linear(_for_each_class(model.coef_.T), _for_each_class(model.intercept_))


def _quadratic(rows: Floats, classes: Indices) -> Quadratic:
    """The kernel (1 + x·v / features)² is multiplied out, so that no training row need be kept."""
    model = SVC(kernel="poly", degree=2, coef0=1, gamma="auto").fit(rows, classes)
    vectors, of_class = model.support_vectors_ / rows.shape[1], classes[model.support_]
    # A vector of class a has its weight against class b in row b, or in row b - 1 if b is the later.
    weights = np.array(
        [
            model.dual_coef_[second - 1] * (of_class == first) + model.dual_coef_[first] * (of_class == second)
            for first, second in combinations(range(len(model.classes_)), 2)
        ]
    )
    # With only two classes, scikit-learn makes the second the positive one.
    sign = -1 if len(weights) == 1 else 1
    squares = np.array([(vectors.T * each) @ vectors for each in weights])
    return Quadratic(sign * squares, sign * 2 * (weights @ vectors).T, sign * (weights.sum(axis=1) + model.intercept_))


def _network(rows: Floats, classes: Indices) -> Network:
    model = MLPClassifier(HIDDEN_UNITS, solver="lbfgs", alpha=1.0, max_iter=40, random_state=0).fit(rows, classes)
    (hidden_weights, weights), (hidden_offsets, offsets) = model.coefs_, model.intercepts_
    return Network(hidden_weights, hidden_offsets, _for_each_class(weights), _for_each_class(offsets))


# A classifier of format version 1 is fitted with these whenever it is opened, so their settings must not change.
METHODS: dict[str, Callable[[Floats, Indices], Form]] = {
    "linear-svm": lambda *data: _linear(LinearSVC(dual=False).fit(*data)),
    "quadratic-svm": _quadratic,
    "logistic": lambda *data: _linear(LogisticRegression(max_iter=300).fit(*data)),
    "knn": Neighbours,
    "lda": lambda *data: _linear(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05).fit(*data)),
    "network": _network,
}


def fitted(method: str, values: Floats, classes: Indices) -> FittedModel:
    """`classes` are numbered from 0, and each has some rows."""
    scaler = StandardScaler().fit(values)
    with warnings.catch_warnings(action="ignore"):  # The network is stopped early on purpose.
        form = METHODS[method](scaler.transform(values), classes)
    return FittedModel(scaler.mean_, scaler.scale_, len(np.unique(classes)), form)

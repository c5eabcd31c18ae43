"""Fitted models as plain arrays. They give the same answers whatever scikit-learn is installed, and hold no code.

Each has `scores`, from normalised rows to a score for each class, on a scale like that of log-probabilities.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any

import numpy as np

from skinoct.layers import Floats

NEIGHBOURS = 5
# Added to a probability before its logarithm is taken, since five neighbours often give exactly 0.
LEAST_PROBABILITY = 0.02
ROWS_AT_A_TIME = 500


@dataclass(frozen=True)
class Linear:
    """`weights` is (features, classes)."""

    weights: Floats
    offsets: Floats

    def scores(self, rows: Floats, classes: int) -> Floats:
        return rows @ self.weights + self.offsets


@dataclass(frozen=True)
class Quadratic:
    """A quadratic form for each pair of classes, which is positive for the first of them.

    `squares` is (pairs, features, features), and `weights` (features, pairs).
    """

    squares: Floats
    weights: Floats
    offsets: Floats

    def scores(self, rows: Floats, classes: int) -> Floats:
        margins = np.stack([((rows @ each) * rows).sum(axis=1) for each in self.squares], axis=1)
        margins += rows @ self.weights + self.offsets
        if classes == 2:
            return margins * [0.5, -0.5]
        votes, totals = np.zeros((2, len(rows), classes))
        for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
            votes[:, first] += margin >= 0
            votes[:, second] += margin < 0
            totals[:, first] += margin
            totals[:, second] -= margin
        # As in scikit-learn, the margins only break ties between votes.
        return votes + totals / (3 * (np.abs(totals) + 1))


@dataclass(frozen=True)
class Neighbours:
    """The training rows, and the number of each one's class."""

    rows: Floats
    classes: Floats

    def scores(self, rows: Floats, classes: int) -> Floats:
        is_of_class, squares = self.classes[:, None] == np.arange(classes), np.square(self.rows).sum(axis=1)
        shares = np.empty((len(rows), classes))
        for first in range(0, len(rows), ROWS_AT_A_TIME):
            part = slice(first, first + ROWS_AT_A_TIME)
            nearest = np.argpartition(squares - 2 * rows[part] @ self.rows.T, NEIGHBOURS - 1)[:, :NEIGHBOURS]
            shares[part] = is_of_class[nearest].mean(axis=1)
        return np.log(shares + LEAST_PROBABILITY)


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units."""

    hidden_weights: Floats
    hidden_offsets: Floats
    weights: Floats
    offsets: Floats

    def scores(self, rows: Floats, classes: int) -> Floats:
        hidden = np.maximum(rows @ self.hidden_weights + self.hidden_offsets, 0)
        return np.log(softmax(hidden @ self.weights + self.offsets) + LEAST_PROBABILITY)


Form = Linear | Quadratic | Neighbours | Network
FORMS: dict[str, type[Form]] = {"linear": Linear, "quadratic": Quadratic, "neighbours": Neighbours, "network": Network}


@dataclass(frozen=True)
class FittedModel:
    """A row is normalised by taking off `centre` and dividing by `scale`."""

    centre: Floats
    scale: Floats
    classes: int
    form: Form

    def scores(self, rows: Floats) -> Floats:
        return self.form.scores((rows - self.centre) / self.scale, self.classes)

    def document(self) -> dict[str, Any]:
        (name,) = (name for name, form in FORMS.items() if isinstance(self.form, form))
        arrays = {"centre": self.centre, "scale": self.scale, **vars(self.form)}
        return {"form": name} | {name: array.tolist() for name, array in arrays.items()}

    @classmethod
    def of(cls, document: Mapping[str, Any], features: int, classes: int) -> FittedModel:
        """Raises ValueError or LookupError if the document is damaged."""

        def array(name: str) -> Floats:
            values = np.array(document[name], float)
            if not values.ndim or not (np.abs(values) < 1e100).all():
                raise ValueError(f"its {name} is not a list of numbers")
            return values

        form = FORMS[document["form"]]
        model = cls(array("centre"), array("scale"), classes, form(*(array(each.name) for each in fields(form))))
        if not model.centre.shape == model.scale.shape == (features,) or (model.scale < 1e-100).any():
            raise ValueError("its scales are not those of its features")
        if model.scores(np.tile(model.centre, (2, 1))).shape != (2, classes):
            raise ValueError("its model does not have its classes")
        return model


def softmax(scores: Floats) -> Floats:
    """Of each row. SciPy's takes longer to import than a classifier takes to apply."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)

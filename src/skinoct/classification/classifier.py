"""A trained classifier of regions, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skinoct.classification.feature_set import SETTINGS, FeatureSet, Texture, check_alike, texture_of
from skinoct.classification.feature_table import Features, as_features
from skinoct.classification.models import FittedModel, softmax
from skinoct.errors import InputError
from skinoct.files import read_versioned, versioned, write_whole

# Version 1 holds the training rows in place of the model, and has no texture or depths.
KIND, FORMAT_VERSION, FILE = "classifier", 2, "classifier.json"
MOST_STORED_ROWS = 12_000
MOST_SHARPNESS = 10.0


@dataclass(frozen=True)
class Classifier:
    """`sharpness` scales the model's scores so that they are probabilities on held-out subjects, with the classes
    equally common. `window` is the usual (height, width) of the regions that it learned from, and `depths` the rows
    under the surface between which they lay."""

    method: str
    classes: list[str]
    features: list[str]
    settings: dict[str, Any]
    sharpness: float
    window: list[int] | None
    depths: list[int] | None
    model: FittedModel

    @property
    def texture(self) -> Texture:
        """Whether it learned from the texture of `tiles` or of `whole` regions."""
        return texture_of(self.settings)

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_whole(Path(folder, FILE), self.text())

    def text(self) -> str:
        return versioned(KIND, FORMAT_VERSION, {"texture": self.texture, **vars(self), "model": self.model.document()})

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Classifier:
        with read_versioned(Path(folder, FILE), KIND, FORMAT_VERSION) as stored:
            if stored["format_version"] == 1:
                stored |= {"depths": None, "model": _fitted_again(stored)}
            stored["model"] = FittedModel.of(stored["model"], len(stored["features"]), len(stored["classes"]))
            loaded = cls(**{name: stored[name] for name in cls.__dataclass_fields__})
            loaded._check()
        return loaded

    def _check(self) -> None:
        for names in (self.features, self.classes):
            if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
                raise ValueError("its names are not a list of texts")
            if len(set(names)) < len(names):
                raise ValueError("it has a name twice")
        for pair in (self.window, self.depths):
            if pair is not None and [type(each) for each in pair] != [int, int]:
                raise ValueError("its window or its depths are not two whole numbers")
        if min(self.window or [1]) < 1 or not 0 < self.sharpness <= MOST_SHARPNESS:
            raise ValueError("its window or its sharpness is out of range")
        if not isinstance(self.settings, dict):
            raise ValueError("its settings have no names")

    def probabilities(self, features: FeatureSet) -> pd.DataFrame:
        """A column for each class. A row that lacks one of the classifier's features is NaN."""
        check_alike(features.settings, self.settings, "these features", "the classifier's")
        if absent := [name for name in self.features if name not in features.values]:
            raise InputError(f"the table lacks the feature {absent[0]}; make it with `skinoct features`")
        whole = features.values[self.features].dropna()
        found = softmax(self.sharpness * self.model.scores(whole.to_numpy())) if len(whole) else None
        return pd.DataFrame(found, whole.index, self.classes, dtype=float).reindex(features.values.index)

    def predict(self, features: Features) -> pd.DataFrame:
        """Each region with its class, and its probability of each."""
        features = as_features(features, self.texture)
        found = self.probabilities(features)
        predicted = found.dropna().idxmax(axis=1).reindex(found.index, fill_value="")
        about = features.about.drop(columns=list(SETTINGS), errors="ignore")
        return pd.concat([about.assign(predicted=predicted), found.add_prefix("probability_")], axis=1)


def _fitted_again(stored: Mapping[str, Any]) -> dict[str, Any]:
    # Importing scikit-learn takes longer than all the rest of applying a classifier.
    from skinoct.classification.fitting import fitted

    if len(stored["rows"]) > MOST_STORED_ROWS:
        raise ValueError("it has more rows than skinoct writes")
    return fitted(stored["method"], np.array(stored["rows"], float), np.array(stored["row_classes"])).document()

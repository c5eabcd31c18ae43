"""The rows of a table of features that a classifier can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from skinoct.classification.classifier import MAX_CLASSES, Indices
from skinoct.classification.feature_set import CLASS_ALIASES, FeatureSet
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.tables.typed import folded

# A feature that is missing from more than this share of the rows is dropped. Otherwise those rows are.
MOST_MISSING = 0.2
NEGATIVES = ("healthy", "normal", "control", "benign")
WHY_SUBJECTS = (
    "regions of one person look alike, so folds must be by subject: split by image, pure noise can score 95%. "
    "Add a subject column to the manifest"
)


@dataclass(frozen=True)
class LabelledRows:
    values: Floats
    classes: Indices
    subjects: Indices
    features: list[str]
    class_names: list[str]
    notes: list[str]
    source: FeatureSet


def labelled_rows(features: FeatureSet, column: str, wanted: Sequence[str] = ()) -> LabelledRows:
    """The rows that have a class in `column`, and one of the `wanted` if any are. A healthy class comes first."""
    column = column if column in features.about else CLASS_ALIASES.get(column, column)
    if column not in features.about:
        raise InputError(f"the table has no {column} column; label the ROIs, or name another with --class-column")
    keys, notes = features.about[column].map(folded), []
    if absent := [name for name in wanted if folded(name) not in set(keys)]:
        raise InputError(f"no row has the class {absent[0]}; the classes are {', '.join(sorted(set(keys))[:20])}")
    features = features.where(keys.isin([folded(name) for name in wanted]) if wanted else keys != "")
    features.subjects(WHY_SUBJECTS)
    sparse = list(features.values.columns[features.values.isna().mean() > MOST_MISSING])
    if sparse:
        notes.append(f"Left out, since over a fifth of their values are missing: {', '.join(sparse)}.")
    whole = features.values.drop(columns=sparse).notna().all(axis=1)
    if not whole.all():
        notes.append(f"{(~whole).sum()} of {len(whole)} rows were left out for a missing value.")
    features = features.where(whole)
    values, keys = features.values.drop(columns=sparse), keys[features.about.index]
    if not values.size:
        raise InputError("too many values are missing: no feature is filled in on most rows")
    order = sorted(set(keys), key=lambda name: (name not in NEGATIVES, name))
    names = [features.about[column][keys == key].iloc[0] for key in order]
    if not 2 <= len(order) <= MAX_CLASSES:
        raise InputError(f"the column {column} has {len(order)} class(es); a classifier needs 2 to {MAX_CLASSES}")
    classes, subjects = keys.map(order.index).to_numpy(), pd.factorize(features.about["subject"], sort=True)[0]
    for index, name in enumerate(names):
        if len(set(subjects[classes == index])) < 2:
            raise InputError(
                f"the class {name} has one subject, so it cannot be both learned and tested; add subjects, "
                "or leave it out with --classes"
            )
    return LabelledRows(values.to_numpy(), classes, subjects, list(values.columns), names, notes, features)

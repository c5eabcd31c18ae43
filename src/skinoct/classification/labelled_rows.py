"""The rows of a table of features that a classifier can learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinoct.classification.feature_set import CLASS_ALIASES, FeatureSet
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.measurement.features import DEPTHS
from skinoct.measurement.tiles import TILE_FEATURES
from skinoct.tables.typed import folded

Indices = NDArray[np.int_]

MAX_CLASSES = 20
# A feature that is missing from more than this share of any class's rows is dropped. Otherwise those rows are.
MOST_MISSING = 0.2
# Classes are alike in size within this factor, and in depth within this share of a region's height.
LIKE_SIZES, LIKE_DEPTHS = 1.1, 0.25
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

    def numbers(self, *columns: str) -> pd.DataFrame:
        """Columns that are about the rows, NaN where the table does not give them."""
        return self.source.about.reindex(columns=list(columns)).apply(pd.to_numeric, errors="coerce")


def labelled_rows(features: FeatureSet, column: str, wanted: Sequence[str] = ()) -> LabelledRows:
    """The rows that have a class in `column`, and one of the `wanted` if any are. A healthy class comes first."""
    column = column if column in features.about else CLASS_ALIASES.get(column, column)
    if column not in features.about:
        raise InputError(f"the table has no {column} column; label the ROIs, or name another with --class-column")
    keys = features.about[column].map(folded)
    if absent := [name for name in wanted if folded(name) not in set(keys)]:
        raise InputError(f"no row has the class {absent[0]}; the classes are {', '.join(sorted(set(keys))[:20])}")
    features = features.where(keys.isin([folded(name) for name in wanted]) if wanted else keys != "")
    features.subjects(WHY_SUBJECTS)
    features, notes = _complete(features, keys[features.about.index])
    values, keys = features.values, keys[features.about.index]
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
    rows = LabelledRows(values.to_numpy(), classes, subjects, list(values.columns), names, notes, features)
    return replace(rows, notes=[*notes, *_other_differences(rows)])


def _other_differences(rows: LabelledRows) -> Iterator[str]:
    """Warnings of what, besides their tissue, could tell the classes apart."""
    places = rows.numbers("height", "width", *DEPTHS)
    usual = places.groupby(rows.classes).median()
    sizes = usual[["height", "width"]]
    if rows.source.texture == "whole" and (sizes.max() > LIKE_SIZES * sizes.min()).any():
        yield "The classes' regions differ in size, which alone can tell them apart: do not trust these figures."
    middles = places[list(DEPTHS)].mean(axis=1).groupby(rows.classes).median()
    if middles.max() - middles.min() > LIKE_DEPTHS * usual["height"].min():
        deep, shallow = (rows.class_names[index] for index in (middles.argmax(), middles.argmin()))
        yield (
            f"The regions of {deep} lie deeper than those of {shallow}. Tissue and noise both change with depth, "
            "so that may be part of what tells them apart."
        )


def _complete(features: FeatureSet, classes: pd.Series[str]) -> tuple[FeatureSet, list[str]]:
    """With no missing value, and notes on what was left out for that."""
    notes = []
    if features.texture == "tiles":
        tiled = features.values.reindex(columns=TILE_FEATURES).notna().any(axis=1)
        if lost := sorted(set(classes) - set(classes[tiled])):
            raise InputError(
                f"no region of the class {lost[0]} has room for a tile in lit tissue (tiles are "
                f"{features.settings['tiles']}); draw larger regions, or give all one size and add --texture whole"
            )
        if not tiled.all():
            notes.append(f"{(~tiled).sum()} of {len(tiled)} rows were left out, as too small or too dark for a tile.")
        features, classes = features.where(tiled), classes[tiled]
    sparse = list(features.values.columns[features.values.isna().groupby(classes).mean().max() > MOST_MISSING])
    if sparse:
        notes.append(f"Left out, since a class lacks over a fifth of their values: {', '.join(sparse)}.")
    features = replace(features, values=features.values.drop(columns=sparse))
    whole = features.values.notna().all(axis=1)
    if not whole.all():
        notes.append(f"{(~whole).sum()} of {len(whole)} rows were left out for a missing value.")
    return features.where(whole), notes

"""A table of features, as skinoct made it or as a user has added to it."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from skinoct.calibration import check_choice
from skinoct.classification.feature_set import (
    ATTENUATION,
    CLASS_ALIASES,
    SETTINGS,
    STEPS,
    FeatureSet,
    Texture,
    check_alike,
)
from skinoct.errors import InputError
from skinoct.measurement.texture import IBSI_IDS
from skinoct.measurement.tiles import BRIGHTNESS, TILE_COLUMNS, TILE_FEATURES
from skinoct.tables.typed import EXTENSIONS, NoHeader, check_subjects, folded, plain_name, read_table

Features = FeatureSet | pd.DataFrame | str | os.PathLike[str]
NUMERIC_SETTINGS = (*STEPS, "features_version")
# For each kind of texture, the table's columns and the features that they hold.
COLUMNS = {
    "tiles": dict(zip((*BRIGHTNESS, *TILE_COLUMNS), (*BRIGHTNESS, *TILE_FEATURES), strict=True)),
    "whole": {name: name for name in IBSI_IDS},
}


def as_features(given: Features, texture: Texture | None = None) -> FeatureSet:
    if isinstance(given, FeatureSet):
        return given
    if isinstance(given, pd.DataFrame):
        return feature_set([given.reset_index(drop=True)], texture)
    if (table := read_feature_table(Path(given))) is None:
        raise InputError(f"{given}: not a table of features; make one with `skinoct features`")
    return feature_set([table], texture)


def read_feature_table(path: Path) -> pd.DataFrame | None:
    """Indexed by its rows' numbers in the file. None if the file is something else."""
    if path.suffix.lower() not in EXTENSIONS or not path.is_file():
        return None
    try:
        rows = read_table(path, CLASS_ALIASES, [[*IBSI_IDS, *TILE_COLUMNS]])
    except NoHeader:
        return None
    if not rows:
        raise InputError(f"{path}: it has no rows under its header")
    for error in check_subjects(rows):
        raise error
    numeric = {name for name in rows[0].cells if _is_feature(name) or name in NUMERIC_SETTINGS}
    cells = {name: [row.number(name) if name in numeric else row.text(name) for row in rows] for name in rows[0].cells}
    return pd.DataFrame(cells, [row.line for row in rows])


def _is_feature(name: str) -> bool:
    return name in IBSI_IDS or name in TILE_COLUMNS or bool(ATTENUATION.fullmatch(name))


def feature_set(tables: Sequence[pd.DataFrame], texture: Texture | None = None) -> FeatureSet:
    """Of tiles if every table has them, unless told. Raises InputError if two rows differ in their settings."""
    check_choice("the texture", texture, (None, *get_args(Texture)))
    tables = [each.rename(columns=lambda name: plain_name(str(name))) for each in tables]
    has_tiles = all(set(each) & set(TILE_COLUMNS) for each in tables)
    if len(tables) > 1:
        tables = [each.rename(index=f"{{}} of table {number}".format) for number, each in enumerate(tables, 1)]
    table = pd.concat(tables)
    texture = texture or ("tiles" if has_tiles else "whole")
    if texture == "tiles" and not has_tiles:
        raise InputError("the table has the texture of whole regions only; make it again with `skinoct features`")
    columns = {column: name for column, name in COLUMNS[texture].items() if column in table}
    if table.empty or not columns:
        raise InputError("the table has no features in it; make it with `skinoct features` or extract_features")
    if texture == "tiles" and "tiles" not in table:
        raise InputError("the table has lost its tiles column, which says their size; make it with `skinoct features`")
    attenuations = [name for name in table if ATTENUATION.fullmatch(str(name))]
    used = [name for name in attenuations if table[name].notna().any()] or attenuations[:1]
    if len(used) > 1:
        raise InputError(
            f"some rows have {used[0]} and others {used[1]}; give all scans the same --intensity and --focus"
        )
    values = table[[*used, *columns]].astype(float).replace([np.inf, -np.inf], np.nan)
    about = table[[name for name in table if not _is_feature(str(name))]].astype(object).map(_as_text)
    for name in {"site", "layer", "class"} & set(about):
        about[name] = about[name].groupby(about[name].map(folded)).transform("first")
    if texture == "whole":
        about = _as_version_1(about)
    settings = _shared_settings(about, str(used[0]) if used else None)
    return FeatureSet(about, values.rename(columns=dict.fromkeys(used, "attenuation") | columns), settings)


def _as_version_1(about: pd.DataFrame) -> pd.DataFrame:
    """Whole regions have the same features in version 2, so tables, atlases and classifiers of both go together."""
    return about.drop(columns="tiles", errors="ignore").replace({"features_version": {"2": "1"}})


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.6g}"
    return "" if cell is None or cell is pd.NA else str(cell)


def _shared_settings(about: pd.DataFrame, attenuation: str | None) -> dict[str, Any]:
    def settings(texts: pd.Series[str]) -> dict[str, Any]:
        typed = {
            name: (float if name in NUMERIC_SETTINGS else folded)(text) if text else None
            for name, text in texts.items()
        }
        return {str(name): value for name, value in typed.items()} | {"attenuation": attenuation}

    (first, shared), *others = about.reindex(columns=SETTINGS, fill_value="").drop_duplicates().iterrows()
    for row, texts in others:
        check_alike(settings(shared), settings(texts), f"row {first}", f"row {row}")
    return settings(shared)

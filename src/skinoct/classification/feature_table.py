"""A table of features, as skinoct made it or as a user has added to it."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skinoct.classification.feature_set import ATTENUATION, CLASS_ALIASES, SETTINGS, STEPS, FeatureSet, check_alike
from skinoct.errors import InputError
from skinoct.measurement.texture import IBSI_IDS
from skinoct.tables.typed import EXTENSIONS, NoHeader, check_subjects, folded, plain_name, read_table

Features = FeatureSet | pd.DataFrame | str | os.PathLike[str]
NUMERIC_SETTINGS = (*STEPS, "features_version")


def as_features(given: Features) -> FeatureSet:
    if isinstance(given, FeatureSet):
        return given
    if isinstance(given, pd.DataFrame):
        return feature_set([given.reset_index(drop=True)])
    if (table := read_feature_table(Path(given))) is None:
        raise InputError(f"{given}: not a table of features; make one with `skinoct features`")
    return feature_set([table])


def read_feature_table(path: Path) -> pd.DataFrame | None:
    """Indexed by its rows' numbers in the file. None if the file is something else."""
    if path.suffix.lower() not in EXTENSIONS or not path.is_file():
        return None
    try:
        rows = read_table(path, CLASS_ALIASES, [IBSI_IDS])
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
    return name in IBSI_IDS or bool(ATTENUATION.fullmatch(name))


def feature_set(tables: Sequence[pd.DataFrame]) -> FeatureSet:
    """Raises InputError if any two rows were made with different settings."""
    if len(tables) > 1:
        tables = [each.rename(index=f"{{}} of table {number}".format) for number, each in enumerate(tables, 1)]
    table = pd.concat(tables).rename(columns=lambda name: plain_name(str(name)))
    if table.empty or not set(table) & set(IBSI_IDS):
        raise InputError("the table has no features in it; make it with `skinoct features` or extract_features")
    attenuations = [name for name in table if ATTENUATION.fullmatch(str(name))]
    used = [name for name in attenuations if table[name].notna().any()] or attenuations[:1]
    if len(used) > 1:
        raise InputError(
            f"some rows have {used[0]} and others {used[1]}; give all scans the same --intensity and --focus"
        )
    values = table[used + [name for name in IBSI_IDS if name in table]].astype(float).replace([np.inf, -np.inf], np.nan)
    about = table[[name for name in table if not _is_feature(str(name))]].astype(object).map(_as_text)
    for name in {"site", "layer", "class"} & set(about):
        about[name] = about[name].groupby(about[name].map(folded)).transform("first")
    settings = _shared_settings(about, str(used[0]) if used else None)
    return FeatureSet(about, values.rename(columns=dict.fromkeys(used, "attenuation")), settings)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.6g}"
    return "" if cell is None or cell is pd.NA else str(cell)


def _shared_settings(about: pd.DataFrame, attenuation: str | None) -> dict[str, Any]:
    def settings(texts: "pd.Series[str]") -> dict[str, Any]:
        typed = {
            name: (float if name in NUMERIC_SETTINGS else folded)(text) if text else None
            for name, text in texts.items()
        }
        return {str(name): value for name, value in typed.items()} | {"attenuation": attenuation}

    (first, shared), *others = about.reindex(columns=SETTINGS, fill_value="").drop_duplicates().iterrows()
    for row, texts in others:
        check_alike(settings(shared), settings(texts), f"row {first}", f"row {row}")
    return settings(shared)

"""Reading a table of features back, as skinoct wrote it or as a user has added to it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skinoct.analysis.feature_set import ATTENUATION, CLASS_ALIASES, SETTINGS, STEPS, FeatureSet, check_alike
from skinoct.errors import InputError
from skinoct.io.table import EXTENSIONS, NoHeader, Row, check_subjects, folded, read_table
from skinoct.measurement.texture import IBSI_IDS


def is_feature_table(path: Path) -> bool:

    try:
        return (
            path.suffix.lower() in EXTENSIONS
            and path.is_file()
            and read_table(path, CLASS_ALIASES, [IBSI_IDS]) is not None
        )
    except NoHeader:
        return False


def read_features(paths: Sequence[Path]) -> FeatureSet:
    """Raises InputError if any two rows were made with different settings."""
    rows = [row for path in paths for row in read_table(path, CLASS_ALIASES, [IBSI_IDS])]
    if not rows:
        raise InputError(f"{paths[0]}: it has no rows under its header")
    for error in check_subjects(rows):
        raise error
    return _feature_set(rows, several=len(paths) > 1)


def as_feature_set(rows: Sequence[Mapping[str, Any]]) -> FeatureSet:
    """From rows that were just computed for one scan."""
    table = pd.DataFrame(rows)
    (name,) = filter(ATTENUATION.fullmatch, rows[0])
    settings = _settings(Row(Path(), 0, {key: str(value) for key, value in rows[0].items()}), name)
    values = table[[name, *IBSI_IDS]]
    return FeatureSet(table.drop(columns=list(values)), values.rename(columns={name: "attenuation"}), settings)


def _feature_set(rows: Sequence[Row], several: bool) -> FeatureSet:
    columns = list(dict.fromkeys(name for path in {row.path: row for row in rows}.values() for name in path.cells))
    attenuations = list(filter(ATTENUATION.fullmatch, columns))
    names = attenuations + [name for name in IBSI_IDS if name in columns]
    index = pd.Index([f"{row.line} of {row.path}" if several else row.line for row in rows])
    values = pd.DataFrame([[row.number(name) for name in names] for row in rows], index, names).replace(
        [np.inf, -np.inf], np.nan
    )
    used = [name for name in attenuations if values[name].notna().any()] or attenuations[:1]
    if len(used) > 1:
        raise InputError(
            f"some rows have {used[0]} and others {used[1]}; give all scans the same --intensity and --focus"
        )
    settings = _settings(rows[0], next(iter(used), None))
    for row in {tuple(map(row.text, SETTINGS)): row for row in rows}.values():
        check_alike(
            settings, _settings(row, settings["attenuation"]), f"{row.path}: row {rows[0].line}", f"row {row.line}"
        )
    values = values.drop(columns=list(set(attenuations) - set(used))).rename(columns=dict.fromkeys(used, "attenuation"))
    about = pd.DataFrame([{name: row.text(name) for name in columns if name not in names} for row in rows], index)
    for name in {"site", "layer", "class"} & set(about):
        about[name] = about[name].groupby(about[name].map(folded)).transform("first")
    return FeatureSet(about, values, settings)


def _settings(row: Row, attenuation: str | None) -> dict[str, Any]:
    settings: dict[str, Any] = {name: folded(row.text(name)) or None for name in SETTINGS}
    steps = {name: row.number(name) for name in (*STEPS, "features_version")}
    return (
        settings
        | {name: None if math.isnan(step) else step for name, step in steps.items()}
        | {"attenuation": attenuation}
    )

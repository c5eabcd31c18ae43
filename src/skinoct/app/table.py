"""The study's table, and the descriptions of its columns and options, as the page gets them."""

from typing import Any

import pandas as pd

from skinoct import columns
from skinoct.study.options import OPTIONS, TYPED
from skinoct.study.results.folder import Results

# Always in the table, before the measurements that any scan has.
LEADING = ("status", "review", "reason", "duplicate_of", "skin")


def table_reply(results: Results) -> dict[str, Any]:
    """A wide log's further fields are left to the workbook."""
    table = results.narrow_table()
    fields = [name for name in results.field_columns.values() if name in table]
    filled = table.select_dtypes("number").dropna(axis=1, how="all")
    # A length in rows is shown only if some scan lacks it in µm.
    numbers = [name for name in filled if not _has_all_in_um(filled, str(name))]
    names = ["scan", *fields, *(name for name in LEADING if name in table), *numbers]
    shown = table[names].round(4).astype(object)
    return {
        "columns": [described(name) | {"field": name in fields} for name in map(str, names)],
        "codes": [scan.id for scan in results.scans.values()],
        "rows": shown.where(shown.notna(), None).to_numpy().tolist(),
    }


def described(name: str) -> dict[str, Any]:
    column = columns.described(name)
    words = {part: getattr(column, part) for part in ("label", "heading", "meaning", "digits")}
    return {"name": name, "endpoint": bool(column.needs), **words}


def form_options() -> dict[str, dict[str, Any]]:
    """What the page builds the calibration form from."""
    return {name: {part: getattr(OPTIONS[name], part) for part in ("label", "choices", "examples")} for name in TYPED}


def _has_all_in_um(table: pd.DataFrame, name: str) -> bool:
    twin = name.removesuffix("_px") + "_um"
    return name.endswith("_px") and twin in table and table[twin].count() == table[name].count()

"""The study's table as the page gets it. Each scan's measurements are read from disk once for each state of review."""

from typing import Any

import pandas as pd

from skinoct import columns
from skinoct.study.results.folder import Results
from skinoct.study.results.scan_result import Measured, ScanResult
from skinoct.study.review.workspace import Item, Workspace

# Always in the table, before the measurements that any scan has.
LEADING = ("status", "review", "reason", "duplicate_of", "skin")


class ResultsTable:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[object, Measured] = {}

    def stored(self, result: ScanResult) -> Measured | None:
        """None for an edited scan that has not yet been measured again."""
        if (key := _key(result)) not in self._known and (summary := result.current_place.summary()):
            self._known[key] = Measured(result.current_place, summary)
        return self._known.get(key)

    def results(self) -> Results:
        self._workspace.save_records()
        return Results(self._workspace.folder, self._workspace.provenance(), self._measured)

    def _measured(self, result: ScanResult) -> Measured:
        return self.stored(result) or result.measurements()

    def reply(self) -> dict[str, Any]:
        results = self.results()
        table, fields = results.table, list(results.field_columns.values())
        filled = table.select_dtypes("number").dropna(axis=1, how="all")
        # A length in rows is shown only if some scan lacks it in µm.
        numbers = [name for name in filled if not _has_all_in_um(filled, str(name))]
        names = ["scan", *fields, *(name for name in LEADING if name in table), *numbers]
        shown = table[names].round(4).astype(object)
        return {
            "columns": [described(name) | {"field": name in fields} for name in map(str, names)],
            "codes": [Item.of(name, record).code for name, record in results.provenance.scans.items()],
            "rows": shown.where(shown.notna(), None).to_numpy().tolist(),
        }


def described(name: str) -> dict[str, Any]:
    column = columns.described(name)
    return {
        "name": name,
        "label": column.label,
        "heading": column.heading,
        "meaning": column.meaning,
        "digits": column.digits,
        "endpoint": bool(column.needs),
    }


def _key(result: ScanResult) -> object:
    review = result.review
    return (result.record.folder, review.scan, review.revision) if review.changes_figures else result.record.folder


def _has_all_in_um(table: pd.DataFrame, name: str) -> bool:
    twin = name.removesuffix("_px") + "_um"
    return name.endswith("_px") and twin in table and table[twin].count() == table[name].count()

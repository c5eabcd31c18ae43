"""The study's table, and the descriptions of its columns and options, as the page gets them."""

from contextlib import suppress
from typing import Any

import pandas as pd

from skinoct import columns
from skinoct.app.wording import worded
from skinoct.errors import InputError
from skinoct.stats.log import Log
from skinoct.stats.plan import Plan
from skinoct.stats.spelling import natural_key
from skinoct.stats.suggesting import likely_order
from skinoct.stats.timing import declared_order
from skinoct.study import layout
from skinoct.study.options import OPTIONS, TYPED
from skinoct.study.results.analyses import confirmed_plan
from skinoct.study.results.folder import Results
from skinoct.tables.numbers import as_numbers

# Always in the table, before the measurements that any scan has.
LEADING = ("status", "review", "reason", "duplicate_of", "skin")
FILTERED = ("status", "review", "skin")


def table_reply(results: Results) -> dict[str, Any]:
    """Give the table with its labels as the plan reads them. A wide log's further fields are left to the workbook."""
    plan = Plan()
    with suppress(InputError):  # The Analysis screen says what is wrong with it.
        plan = confirmed_plan(results.folder / layout.STATS)
    table = results.narrow_table()
    fields = [name for name in results.field_columns.values() if name in table]
    filled = table.select_dtypes("number").dropna(axis=1, how="all")
    # A length in rows is shown only if some scan lacks it in µm.
    numbers = [name for name in filled if not _has_all_in_um(filled, str(name))]
    names = ["scan", *fields, *(name for name in LEADING if name in table), *numbers]
    names += [name for name in results.mark_columns if name not in names]
    shown, log = table[names].round(4).astype(object), Log(table, plan.rename, exact=plan.subject or "subject")
    roles = {name: name for name in fields if name in columns.DESIGN_NAMES} | plan.roles(log.column)
    roles |= dict.fromkeys(filter(None, [log.column(plan.treatment)]), "treatment")
    roles = {name: role for role, name in {role: name for name, role in roles.items()}.items()}
    details: dict[str, dict[str, Any]] = {name: {"levels": log.levels(name)} for name in FILTERED if name in table}
    for name, column in results.mark_columns.items():
        details[name] = {part: getattr(column, part) for part in ("label", "heading", "meaning", "digits")}
        details[name] |= {
            "mark": True,
            "endpoint": column.digits is not None,
            "levels": [] if column.digits else log.levels(name),
        }
    for name in fields:
        typed = None if name in roles else as_numbers(log.texts(name))
        shown[name] = pd.Series(typed or (log.labels(name) if name in roles else log.texts(name)), dtype=object)
        details[name] = _field(plan, roles.get(name, ""), shown[name].tolist())
        details[name] |= {"heading": results.headings[name]} if name in results.headings else {}
    shown["reason"] = shown["reason"].map({reason: worded(reason) for reason in set(shown["reason"])})
    return {
        "columns": [described(name) | details.get(name, {}) for name in map(str, names)],
        "codes": [scan.id for scan in results.scans.values()],
        "rows": shown.where(shown.notna(), None).to_numpy().tolist(),
    }


def _field(plan: Plan, role: str, cells: list[Any]) -> dict[str, Any]:
    """Describe a column of the visit log. Its `levels` are its labels in order."""
    if numbers := sorted({cell for cell in cells if not isinstance(cell, str)}):
        digits = max(len(f"{number:.6f}".rstrip("0").partition(".")[2]) for number in numbers)
        return {"field": True, "endpoint": True, "digits": digits, "levels": numbers}
    levels = sorted(set(cells) - {""}, key=natural_key)
    if role == "visit":
        levels = declared_order(levels) or likely_order([visit for visit in dict.fromkeys(cells) if visit])
    first = {"visit": plan.visits, "treatment": (plan.control, *plan.arms)}.get(role, ())
    return {
        "field": True,
        "role": role,
        "levels": [label for label in dict.fromkeys((*first, *levels)) if label in levels],
    }


def described(name: str) -> dict[str, Any]:
    column = columns.described(name)
    words = {part: getattr(column, part) for part in ("label", "heading", "meaning", "digits")}
    return {"name": name, "endpoint": bool(column.needs), **words}


def form_options() -> dict[str, dict[str, Any]]:
    """List what the page builds the calibration form from."""
    return {name: {part: getattr(OPTIONS[name], part) for part in ("label", "choices", "examples")} for name in TYPED}


def _has_all_in_um(table: pd.DataFrame, name: str) -> bool:
    twin = name.removesuffix("_px") + "_um"
    return name.endswith("_px") and twin in table and table[twin].count() == table[name].count()

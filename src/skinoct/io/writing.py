"""Writing tables, as CSV or as a workbook, in which text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skinoct.io.table import FORMULA_STARTS

WIDEST_COLUMN = 90


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Iterable[str]) -> None:
    """CSV in UTF-8, a row at a time, with six significant figures and an empty cell for what is missing."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer, names = csv.writer(file, lineterminator="\n"), list(columns)
        writer.writerow(map(as_cell, names))
        writer.writerows([as_cell(row.get(name)) for name in names] for row in rows)


def as_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6g}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS) and not re.fullmatch(r"-\d+(\.\d+)?", value):
        return f"'{value}"
    return value


def columns_of(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Every row's columns, in the order of the fullest row."""
    return list(dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row))


def write_workbook(path: Path, sheets: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        bold, wrapped = workbook.add_format({"bold": True}), workbook.add_format({"text_wrap": True, "valign": "top"})
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 1)
            for column, name in enumerate(columns_of(rows)):
                sheet.write_string(0, column, name, bold)
                width = len(name)
                for line, value in enumerate((row.get(name) for row in rows), 1):
                    if isinstance(value, str) and value:
                        text = value.encode(errors="backslashreplace").decode()
                        sheet.write_string(line, column, text, wrapped if len(text) > WIDEST_COLUMN else None)
                        width = max(width, len(text))
                    elif isinstance(value, int | float) and math.isfinite(value):
                        sheet.write_number(line, column, float(f"{value:.6g}"))
                sheet.set_column(column, column, min(max(width, 8) + 2, WIDEST_COLUMN))
    path.write_bytes(content.getvalue())

"""Writing tables, as CSV or as a workbook, in which text stays text."""

import codecs
import csv
import io
import math
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from skinoct.files import encoded

Content = pd.DataFrame | str | bytes

# A spreadsheet would run text that starts so as a formula. We write it after an apostrophe.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")
WIDEST_COLUMN = 90
CELLS_AT_A_TIME = 400_000


def write_table(path: Path, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """CSV in UTF-8, with six significant figures and an empty cell for what is missing.

    A table that is too large to hold may be given in parts with the same columns. Excel reads UTF-8 only after a
    byte-order mark, so a table with more than ASCII in it has one.
    """
    is_plain = True
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for number, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            for start in range(0, max(len(part), 1), step := max(CELLS_AT_A_TIME // max(part.shape[1], 1), 1)):
                writer = csv.writer(text := io.StringIO())
                if not (number or start):
                    writer.writerow(map(_cell, part.columns))
                rows = part.iloc[start : start + step]
                writer.writerows(zip(*(map(_cell, column.tolist()) for _, column in rows.items()), strict=True))
                is_plain &= text.getvalue().isascii()
                file.write(text.getvalue())
    if not is_plain:
        _put_mark_first(path)


def _put_mark_first(path: Path) -> None:
    with path.open("rb+") as file, tempfile.TemporaryFile(dir=path.parent) as copy:
        shutil.copyfileobj(file, copy)
        file.seek(copy.seek(0))
        file.write(codecs.BOM_UTF8)
        shutil.copyfileobj(copy, file)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6g}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS) and not NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return "" if value is pd.NA else value


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        bold, wrapped = workbook.add_format({"bold": True}), workbook.add_format({"text_wrap": True, "valign": "top"})
        for title, table in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 1)
            for column, (name, values) in enumerate(table.items()):
                sheet.write_string(0, column, str(name), bold)
                width = len(str(name))
                for line, value in enumerate(values.tolist(), 1):
                    if isinstance(value, str) and value:
                        text = value.encode(errors="backslashreplace").decode()
                        sheet.write_string(line, column, text, wrapped if len(text) > WIDEST_COLUMN else None)
                        width = max(width, len(text))
                    elif isinstance(value, int | float) and math.isfinite(value):
                        # Numbers among text were typed, and keep every figure.
                        sheet.write_number(line, column, value if values.dtype == object else float(f"{value:.6g}"))
                sheet.set_column(column, column, min(max(width, 8) + 2, WIDEST_COLUMN))
    path.write_bytes(content.getvalue())


def write_content(path: Path, content: Content) -> None:
    """A table as CSV, and anything else as it is."""
    if isinstance(content, pd.DataFrame):
        write_table(path, content)
    else:
        path.write_bytes(encoded(content))

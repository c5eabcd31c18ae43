"""Writing tables, as CSV or as a workbook, in which text stays text."""

import codecs
import csv
import io
import math
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from skinoct.files import encoded

Content = pd.DataFrame | str | bytes

# A spreadsheet would run text that starts so as a formula. We write it after an apostrophe.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")
WIDEST_COLUMN = 90
ROWS_AT_A_TIME = 5000


def write_table(path: Path, table: pd.DataFrame) -> None:
    """CSV in UTF-8, with six significant figures and an empty cell for what is missing.

    Excel reads it as UTF-8 only after a byte-order mark, so a table with more than ASCII in it has one.
    """
    texts = [table.columns, *(column.unique() for _, column in table.select_dtypes(exclude="number").items())]
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if not all(str(text).isascii() for each in texts for text in each):
            file.write(codecs.BOM_UTF8.decode())
        writer = csv.writer(file)
        writer.writerow(map(_cell, table.columns))
        for start in range(0, len(table), ROWS_AT_A_TIME):
            part = table.iloc[start : start + ROWS_AT_A_TIME]
            writer.writerows(zip(*(map(_cell, column.tolist()) for _, column in part.items()), strict=True))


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
                        sheet.write_number(line, column, float(f"{value:.6g}"))
                sheet.set_column(column, column, min(max(width, 8) + 2, WIDEST_COLUMN))
    path.write_bytes(content.getvalue())


def write_content(path: Path, content: Content) -> None:
    """A table as CSV, and anything else as it is."""
    if isinstance(content, pd.DataFrame):
        write_table(path, content)
    else:
        path.write_bytes(encoded(content))

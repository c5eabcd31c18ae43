"""Writing an Excel workbook in which text stays text."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xlsxwriter

WIDEST_COLUMN = 90


def write_workbook(path: Path, sheets: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        bold, wrapped = workbook.add_format({"bold": True}), workbook.add_format({"text_wrap": True, "valign": "top"})
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 1)
            columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
            for column, name in enumerate(columns):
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

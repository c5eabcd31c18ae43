"""Tables as people type and save them: CSV with any usual separator, a title above the header, and empty rows."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from skinoct.errors import ReadError

SEPARATORS = ",;\t|"
MAX_BYTES = 256 * 2**20
# How far down a header is looked for.
HEADER_LINES = 30
MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")


@dataclass(frozen=True)
class Row:
    """Cells by their column's plain name, and where to tell the user to look."""

    path: Path
    line: int
    cells: dict[str, str]

    def error(self, message: str) -> ReadError:
        return ReadError(f"{self.path}, line {self.line}: {message}")

    def text(self, column: str) -> str:
        """Empty where the cell or its column is missing."""
        cell = self.cells.get(column, "")
        return "" if cell.casefold() in MISSING and column not in ("subject", "image") else cell

    def number(self, column: str) -> float:
        """NaN for an empty cell. A decimal comma is read as a point."""
        try:
            return float(self.text(column).replace(",", ".") or "nan")
        except ValueError:
            raise self.error(f"{column} is {self.cells[column]!r}, which is not a number") from None

    def file(self, column: str) -> Path:
        """A path written on any system, relative to the table."""
        return self.path.parent / self.text(column).replace("\\", "/")


def plain_name(heading: str) -> str:
    """Lower case, with an underscore for each run of anything but letters and digits.

    Examples
    --------
    >>> plain_name(" Surface (px) ")
    'surface_px'
    """
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def read_table(path: Path, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row]:
    """The rows under the first line that names a column from each group of `needs`.

    `aliases` maps other plain names to the ones that the caller uses.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ReadError(f"{path}: over the size limit of {MAX_BYTES // 2**20} MiB for a table")
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            if (rows := _rows(path, text, separator, aliases, needs)) is not None:
                return rows
    except OSError as error:
        raise ReadError(f"{path}: {error.strerror}; check the path") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise ReadError(f"{path}: not a CSV table in UTF-8; save it as 'CSV UTF-8'") from error
    wanted = " and ".join("/".join(group) for group in needs)
    raise ReadError(f"{path}: no header row names the columns {wanted}; add one")


def _rows(
    path: Path, text: str, separator: str, aliases: Mapping[str, str], needs: Collection[Collection[str]]
) -> list[Row] | None:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
    for heading in reader:
        names = [aliases.get(name, name) for name in map(plain_name, heading)]
        if all(set(group) & set(names) for group in needs):
            break
        if reader.line_num >= HEADER_LINES:
            return None
    else:
        return None
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ReadError(f"{path}: two columns both mean {repeated[0]}; remove or rename one")
    rows = []
    for cells in ([cell.strip() for cell in line] for line in reader if line != heading):
        row = Row(path, reader.line_num, dict(zip(names, cells, strict=False)))
        if any(cells[len(names) :]):
            raise row.error("it has more cells than the header; put quotes round a cell that holds the separator")
        if any(cells):
            rows.append(row)
    return rows

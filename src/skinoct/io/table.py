"""Tables as people type and save them: a workbook, or CSV with any usual separator, a title and empty rows."""

import csv
import datetime
import io
import os
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from skinoct.errors import ReadError
from skinoct.io import naming_the_file

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
EXTENSIONS = (".csv", ".tsv", ".xls", ".ods", *WORKBOOKS)
MAX_BYTES = 256 * 2**20
MAX_COLUMNS = 1000
# How far down a header is looked for.
HEADER_LINES = 30
MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")
# Columns where such a word is a name: the initials NA, or the treatment "none".
NAMES = ("subject", "image", "file", "treatment", "group", "class", "despeckle")
# A spreadsheet would run text that starts so as a formula. We write it after an apostrophe.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# A formula's cell with no value, which openpyxl would give as empty.
UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*(/>|>[^<]*</f>)(<v ?/>|<v></v>)?</c>')
COMMON_ALIASES = {
    **dict.fromkeys(("subject_id", "participant", "participant_id", "patient", "patient_id"), "subject"),
    "body_site": "site",
}

Lines = Iterable[tuple[int, list[str]]]


class NoHeader(ReadError):
    """The file is a table, perhaps, but not of the kind that was wanted."""


@dataclass(frozen=True)
class Row:
    """Cells by their column's plain name, and where to tell the user to look."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_commas: bool = False

    def error(self, message: str) -> ReadError:
        return ReadError(f"{self.path}, row {self.line}: {message}")

    def text(self, column: str) -> str:
        """Empty where the cell or its column is missing."""
        cell = self.cells.get(column, "")
        return "" if cell.casefold() in MISSING and column not in NAMES else cell

    def number(self, column: str) -> float:
        """NaN for an empty cell. A decimal comma is read as a point."""
        try:
            return float(self.text(column).replace(",", ".") or "nan")
        except ValueError:
            raise self.error(f"{column} is {self.cells[column]!r}, which is not a number") from None

    def file(self, column: str) -> Path:
        """A path written on any system, relative to the table.

        Windows ignores letter case, so that is tried too. A full path from another machine is looked for under the
        table's folder, with as many of its last parts as can be found there.
        """
        typed = PureWindowsPath(self.text(column).strip('"'))
        path = self.path.parent / typed.as_posix()
        if os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
            return path
        starts = range(1, len(typed.parts)) if typed.anchor else [0]
        return next(filter(None, (_in_any_case(self.path.parent, typed.parts[start:]) for start in starts)), path)


def _in_any_case(folder: Path, parts: Sequence[str]) -> Path | None:
    for part in parts:
        if not folder.is_dir():
            return None
        names = [part] if part == ".." else [name for name in os.listdir(folder) if name.casefold() == part.casefold()]  # noqa: PTH208
        if len(names) != 1:
            return None
        folder /= names[0]
    return folder


def plain_name(heading: str) -> str:
    """Lower case, with an underscore for each run of anything but letters and digits.

    Examples
    --------
    >>> plain_name(" Depth step (µm) ")
    'depth_step_um'
    """
    return re.sub(r"[\W_]+", "_", heading.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")).strip("_")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def subject_slips(subjects: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Where one person is under two spellings, and would count as two. Excel makes 7 of 007."""
    spellings: dict[str, str] = {}
    for index, subject in enumerate(subjects):
        if subject and (first := spellings.setdefault(folded(subject).lstrip("0"), subject)) != subject:
            cause = f"the subject {subject!r} differs from {first!r} only in case, spacing or leading zeros"
            yield index, f"{cause}; spell them alike, or apart"


def check_subjects(rows: Sequence[Row]) -> Iterator[ReadError]:
    for row in rows:
        if "subject" in row.cells and not row.text("subject"):
            yield row.error("its subject is empty; fill it in on every row")
    for index, message in subject_slips([row.text("subject") for row in rows]):
        yield rows[index].error(message)


def read_table(path: Path, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row]:
    """The rows under the first line that names a column from each group of `needs`.

    `aliases` maps other plain names to the ones that the caller uses, where the table does not have those too.
    """
    with naming_the_file(path):
        if path.suffix.lower() in (".xls", ".ods"):
            raise ReadError(f"{path}: this kind of workbook is not read; save it as .xlsx")
        if path.stat().st_size > MAX_BYTES:
            raise ReadError(f"{path}: over the size limit of {MAX_BYTES // 2**20} MiB for a table")
        aliases = {**COMMON_ALIASES, **aliases}
        found = (_in_workbook if path.suffix.lower() in WORKBOOKS else _in_text)(path, aliases, needs)
    if found is None:
        wanted = " and ".join("/".join(list(group)[:4]) for group in needs)
        raise NoHeader(f"{path}: no header row names the columns {wanted}; add one")
    return found


def _in_text(path: Path, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row] | None:
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
            if (rows := _rows(path, enumerate(reader, 1), aliases, needs, separator != ",")) is not None:
                return rows
    except (UnicodeDecodeError, csv.Error) as error:
        raise ReadError(f"{path}: not a CSV table in UTF-8; save it as 'CSV UTF-8' or .xlsx") from error
    return None


def _in_workbook(path: Path, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row] | None:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ReadError(f"{path}: unpacks to more than the size limit of {MAX_BYTES // 2**20} MiB for a table")
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if any(map(UNCALCULATED.search, sheets)):
            raise ReadError(
                f"{path}: it has formulas with no stored result; open it in a spreadsheet program and save it"
            )
    found = {}
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs state a size of one cell.
            lines = enumerate(([_as_shown(cell) for cell in line[:MAX_COLUMNS]] for line in sheet.iter_rows()), 1)
            if sheet.sheet_state == "visible" and (rows := _rows(path, lines, aliases, needs, True)) is not None:
                found[sheet.title] = rows
    if len(filled := [name for name in found if found[name]]) > 1:
        raise ReadError(f"{path}: the sheets {' and '.join(filled)} could each be the table; hide all but one")
    return max(found.values(), key=len, default=None)


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        zeros = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return "" if value is None else str(value)


def _rows(
    path: Path, lines: Lines, aliases: Mapping[str, str], needs: Collection[Collection[str]], decimal_commas: bool
) -> list[Row] | None:
    lines = iter(lines)
    for number, heading in lines:
        plain = [plain_name(cell) for cell in heading]
        present = set(plain)
        names = [name if aliases.get(name) in present else aliases.get(name, name) for name in plain]
        if all(set(group) & set(names) for group in needs):
            break
        if number >= HEADER_LINES:
            return None
    else:
        return None
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"{path}: over the size limit of {MAX_COLUMNS} columns for a table")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        both = " and ".join(repr(cell) for cell, name in zip(heading, names, strict=True) if name == repeated[0])
        raise ReadError(f"{path}: two columns both mean {repeated[0]} ({both}); remove or rename one")
    rows = []
    for number, line in lines:
        cells = [_unescaped(cell.strip()) for cell in line]
        if line == heading or not any(cells):
            continue
        padded = cells + [""] * (len(names) - len(cells))
        rows.append(Row(path, number, {n: cell for n, cell in zip(names, padded, strict=False) if n}, decimal_commas))
        if any(cells[len(names) :]) and path.suffix.lower() not in WORKBOOKS:
            raise rows[-1].error("it has more cells than the header; put quotes round a cell that holds the separator")
    return rows


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell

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
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from skinoct.errors import ReadError
from skinoct.files import naming_the_file
from skinoct.tables.numbers import DecimalMark, decimal_mark, typed_number
from skinoct.tables.writing import FORMULA_STARTS

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
EXTENSIONS = (".csv", ".tsv", ".txt", ".xls", ".ods", *WORKBOOKS)
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_BYTES = 256 * 2**20
MAX_COLUMNS = 1000
# How far down a header is looked for.
HEADER_LINES = 30
MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")
# Columns where such a word is a name: the initials NA, or the treatment "none".
NAMES = ("subject", "image", "file", "treatment", "group", "class", "despeckle")
# A formula's cell with no value, which openpyxl would give as empty.
UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*(/>|>[^<]*</f>)(<v ?/>|<v></v>)?</c>')
COMMON_ALIASES = {
    **dict.fromkeys(("subject_id", "participant", "participant_id", "patient", "patient_id"), "subject"),
    "body_site": "site",
}

Lines = Iterable[tuple[int, list[str]]]


class NoHeader(ReadError):
    """The file is a table, perhaps, but not of the kind that was wanted."""


class RowError(ReadError):
    """A mistake in one row. `cause` is the message without the file's name."""

    line: int
    cause: str


@dataclass(frozen=True)
class Row:
    """Cells by their column's plain name, and where to tell the user to look."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_mark: DecimalMark = None
    headings: Mapping[str, str] = field(default_factory=dict)  # as they were typed

    def error(self, message: str) -> RowError:
        error = RowError(f"{self.path}, row {self.line}: {message}")
        error.line, error.cause = self.line, message
        return error

    def text(self, column: str) -> str:
        """Empty where the cell or its column is missing."""
        cell = self.cells.get(column, "")
        return "" if cell.casefold() in MISSING and column not in NAMES else cell

    def number(self, column: str) -> float:
        """NaN for an empty cell."""
        try:
            return typed_number(self.text(column), self.decimal_mark)
        except ValueError as error:
            raise self.error(f"{column} is {self.cells[column]!r}, which {error}") from None

    def file(self, column: str) -> Path:
        """A path written on any system, relative to the table.

        Windows ignores letter case, and macOS spells accents its own way, so those are tried too. A full path from
        another machine is looked for under the table's folder, with as many of its last parts as can be found there.
        """
        typed = PureWindowsPath(self.text(column).strip('"'))
        path = self.path.parent / typed.as_posix()
        if os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
            return _as_on_disk(path)
        starts = range(1, len(typed.parts)) if typed.anchor else [0]
        return next(filter(None, (_in_any_case(self.path.parent, typed.parts[start:]) for start in starts)), path)


def _as_on_disk(path: Path) -> Path:
    """Windows opens a path in any letter case, but a scan's name must not depend on how it was typed."""
    real = path.resolve()
    return real if str(real) != str(path.absolute()) and _same_name(str(real), str(path.absolute())) else path


def _in_any_case(folder: Path, parts: Sequence[str]) -> Path | None:
    for part in parts:
        if not folder.is_dir():
            return None
        names = [part] if part == ".." else [each.name for each in folder.iterdir() if _same_name(each.name, part)]
        if len(names) != 1:
            return None
        folder /= names[0]
    return folder


def _same_name(name: str, other: str) -> bool:
    return unicodedata.normalize("NFD", name).casefold() == unicodedata.normalize("NFD", other).casefold()


def plain_name(heading: str) -> str:
    """Lower case, with an underscore for each run of anything but letters and digits.

    Examples
    --------
    >>> plain_name(" Depth step (µm) ")
    'depth_step_um'
    """
    return re.sub(
        r"[\W_]+", "_", unicodedata.normalize("NFC", heading).casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    ).strip("_")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def subject_slips(subjects: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Where one person is under two spellings, and would count as two. Excel makes 7 of 007."""
    spellings: dict[str, str] = {}
    for index, subject in enumerate(subjects):
        if subject and (first := spellings.setdefault(folded(subject).lstrip("0"), subject)) != subject:
            cause = f"the subject {subject!r} differs from {first!r} only in case, spacing or leading zeros"
            yield index, f"{cause}; spell them alike, or apart"


def check_subjects(rows: Sequence[Row]) -> Iterator[RowError]:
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
    from charset_normalizer import from_bytes

    not_text = ReadError(f"{path}: not a table of text; save it as CSV or .xlsx")
    possible = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1.0)
    # Its own ranking goes by language, and among numbers can take good UTF-8 for Windows-1252.
    if (decoded := min(possible, key=lambda match: ENCODINGS.index(match.encoding), default=None)) is None:
        raise not_text
    try:
        for separator in SEPARATORS:
            text = io.StringIO(str(decoded), newline="")
            reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != "\t")
            if (rows := _rows(path, enumerate(reader, 1), aliases, needs)) is not None:
                return rows
    except csv.Error as error:
        raise not_text from error
    return None


def _in_workbook(path: Path, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row] | None:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ReadError(f"{path}: unpacks to more than the size limit of {MAX_BYTES // 2**20} MiB for a table")
        merged = False
        for content in (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/")):
            merged |= b"mergeCell " in content
            if UNCALCULATED.search(content):
                raise ReadError(
                    f"{path}: it has formulas with no stored result; open it in a spreadsheet program and save it"
                )
    found = {}
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        # The quick, read-only mode does not see which cells are merged.
        for sheet in openpyxl.load_workbook(file, read_only=not merged, data_only=True).worksheets:
            lines = _with_merged_cells(sheet) if merged else _lines(sheet)
            if sheet.sheet_state == "visible" and (rows := _rows(path, lines, aliases, needs)) is not None:
                found[sheet.title] = rows
    if len(filled := [name for name in found if found[name]]) > 1:
        raise ReadError(f"{path}: the sheets {' and '.join(filled)} could each be the table; hide all but one")
    return max(found.values(), key=len, default=None)


def _lines(sheet: Any) -> Lines:
    sheet.reset_dimensions()  # Some programs state a size of one cell.
    return enumerate(([_as_shown(cell) for cell in line[:MAX_COLUMNS]] for line in sheet.iter_rows()), 1)


def _with_merged_cells(sheet: Any) -> Lines:
    """A merged cell shows its value in every row and column that it covers."""
    lines = [list(map(_as_shown, line)) for line in sheet.iter_rows(max_col=min(sheet.max_column, MAX_COLUMNS))]
    for left, top, right, bottom in (area.bounds for area in sheet.merged_cells.ranges):
        text = _as_shown(sheet.cell(top, left))
        for line in lines[top - 1 : bottom]:
            line[left - 1 : right] = [text] * len(line[left - 1 : right])
    return enumerate(lines, 1)


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        zeros = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return "" if value is None else str(value)


def _rows(path: Path, lines: Lines, aliases: Mapping[str, str], needs: Collection[Collection[str]]) -> list[Row] | None:
    lines = iter(lines)
    for number, heading in lines:
        plain = [plain_name(cell) for cell in heading]
        present = set(plain)
        names = [name if aliases.get(name) in present else aliases.get(name, name) for name in plain]
        # A title that is merged across the columns is one text many times.
        if all(set(group) & set(names) for group in needs) and (len(present - {""}) > 1 or sum(map(bool, plain)) == 1):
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
        cells = [_unescaped(cell.replace("\0", "").strip()) for cell in line]
        if line == heading or not any(cells):
            continue
        padded = cells + [""] * (len(names) - len(cells))
        rows.append(Row(path, number, {n: cell for n, cell in zip(names, padded, strict=False) if n}))
        if any(cells[len(names) :]) and path.suffix.lower() not in WORKBOOKS:
            raise rows[-1].error("it has more cells than the header; put quotes round a cell that holds the separator")
    mark = decimal_mark(cell for row in rows for cell in row.cells.values())
    headings = {name: " ".join(cell.split()) for name, cell in zip(names, heading, strict=True) if name}
    return [Row(row.path, row.line, row.cells, mark, headings) for row in rows]


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell

"""A study's table of files."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct.calibration import check_index_is_used
from skinoct.columns import DESIGN_NAMES
from skinoct.errors import InputError, ReadError
from skinoct.io.kinds import READERS, frames_in, path_from, reader_for, structure_twin
from skinoct.study.inputs.entry import NO_OPTIONS, Entry
from skinoct.study.options import TYPED, ScanOptions
from skinoct.tables.typed import MISSING, Row, RowError, check_subjects, folded, read_table

STEPS = ("depth_step_um", "lateral_step_um", "frame_step_um")
OPTIONS = (*TYPED, "flow")
# Columns that name files, and so are not carried into results.
FILES = ("file", "rois", "mask")
ALIASES = {
    **dict.fromkeys(("image", "scan", "path", "filename", "file_name", "file_path", "filepath", "files"), "file"),
    **dict.fromkeys(("roi", "roi_file", "regions"), "rois"),
    **dict.fromkeys(("timepoint", "time_point"), "visit"),
    **dict.fromkeys(("rep", "replicate", "repetition"), "repeat"),
    **dict.fromkeys(("spacing", "pixel_size_um"), "spacing_um"),
    "depth_basis": "depth",
    "range_db": "db_range",
    **{
        form.format(axis): step
        for axis, step in zip(("depth", "lateral", "frame"), STEPS, strict=True)
        for form in ("{}_um", "{}_spacing_um", "spacing_{}_um")
    },
}
NOT_CARRIED = {*FILES, *STEPS, *(name for name in ALIASES if ALIASES[name] in FILES)} - {"scan", "image"}
SIDES = {"l": "left", "r": "right", "left": "left", "right": "right"}
NO_FILE = (*MISSING, "missed", "missing", "not done", "no scan")
LISTED_MISTAKES = 30


# Gives the scan that a row names. None leaves the row out, and is no mistake.
Locate = Callable[[Row], Path | None]
# Gives the flow file that a row names for that scan.
LocateFlow = Callable[[Row, Path], Path]


@dataclass(frozen=True)
class Manifest:
    """`entries` and `missed` are by their rows' numbers. A row that names no file is a visit that was missed."""

    rows: list[Row]
    entries: dict[int, Entry]
    missed: dict[int, dict[str, str]]
    mistakes: list[RowError]


def read_manifest(
    path: Path, given: ScanOptions, several_rows_a_file: bool = False, known: Collection[Path] = ()
) -> Manifest:
    """The error has a line for each mistake. A file that is `known` to a study may be out of reach."""

    def locate(row: Row) -> Path:
        return file if not _exists(row, "file") and (file := row.file("file").resolve()) in known else _beside(row)

    def locate_flow(row: Row, scan: Path) -> Path:
        return _existing(row, "flow") if scan.exists() else row.file("flow")

    manifest = checked_manifest(read_rows(path), given, locate, locate_flow, several_rows_a_file)
    lines = [str(mistake) for mistake in manifest.mistakes[:LISTED_MISTAKES]]
    if len(manifest.mistakes) > LISTED_MISTAKES:
        lines.append(f"{path}: and {len(manifest.mistakes) - LISTED_MISTAKES} more mistakes")
    if lines:
        raise ReadError("\n".join(lines))
    return manifest


def read_rows(path: Path) -> list[Row]:
    if not any(map(_names_a_file, rows := read_table(path, ALIASES, [("file",)]))):
        raise ReadError(f"{path}: it has no rows under its header that name a file")
    return list(filter(_is_a_visit, rows))


def _is_a_visit(row: Row) -> bool:
    """A row of units or a note is not one. It has no file and no subject or, in a log without subjects, no design."""
    names = ("subject",) if "subject" in row.cells else DESIGN_NAMES
    return any(re.search(r"\w", row.text(name)) for name in ("file", *names))


def checked_manifest(
    rows: list[Row], given: ScanOptions, locate: Locate, locate_flow: LocateFlow, several_rows_a_file: bool = False
) -> Manifest:
    """Every row is checked, and its mistakes are listed."""
    with_files = [row for row in rows if _names_a_file(row)]
    # Many logs have a column of this name for a skin type, or for lesional and clear skin.
    skin_is_ours = any(folded(row.text("skin")) in ("thin", "thick", "auto") for row in rows)
    # Others have one of this name for a laser Doppler reading, or for yes and no.
    flow_is_ours = any(_looks_like_a_scan(row, "flow") for row in rows)
    theirs = {"skin": not skin_is_ours, "flow": not flow_is_ours}
    options = [name for name in OPTIONS if not theirs.get(name)]
    missed = {row.line: _fields(row, options) for row in rows if not _names_a_file(row)}
    entries, mistakes = {}, list(check_subjects(with_files))
    for row in with_files:
        try:
            if file := locate(row):
                has_flow = flow_is_ours and _names_a_file(row, "flow")
                flow = locate_flow(row, file) if has_flow else None
                entries[row.line] = _entry(row, file, flow, given, options)
        except InputError as error:
            mistakes.append(error if isinstance(error, RowError) else row.error(str(error)))
    entries = dict(zip(entries, spelled_alike(list(entries.values())), strict=True))
    mistakes += _doubled([(row, entries[row.line]) for row in rows if row.line in entries], several_rows_a_file)
    return Manifest(rows, entries, missed, mistakes)


def _names_a_file(row: Row, column: str = "file") -> bool:
    return folded(row.text(column)) not in NO_FILE or (bool(row.text(column)) and row.file(column).is_file())


def _looks_like_a_scan(row: Row, column: str) -> bool:
    text = row.text(column).strip('"')
    return text.lower().endswith(tuple(READERS)) or (bool(re.search(r"[^\W\d_]", text)) and _exists(row, column))


def _exists(row: Row, column: str) -> bool:
    return os.path.exists(row.file(column))  # noqa: PTH110  (Path.exists raises for a name that is too long)


def _existing(row: Row, column: str) -> Path:
    if not _exists(row, column):
        raise row.error(f"{row.text(column)} does not exist; give its path from the table's folder")
    return row.file(column)


def _beside(row: Row) -> Path:
    path = _existing(row, "file")
    if row.text("rois"):
        _existing(row, "rois")
    if structure := structure_twin(path):
        raise row.error(f"{path.name} holds blood flow, not structure; name {structure.name}")
    if not (frames_in(path) if path.is_dir() else path.is_file() and reader_for(path)):
        raise row.error(f"{row.text('file')} is neither a scan that skinoct reads nor a folder of frames")
    return path


def _entry(row: Row, path: Path, flow: Path | None, given: ScanOptions, options: Sequence[str]) -> Entry:
    rois = row.file("rois") if row.text("rois") else None
    if flow and flow.resolve() == path.resolve():
        raise row.error("its flow is the scan's own file; leave the cell empty if the flow is in that file")
    listed = _listed_options(row, [name for name in options if name != "flow"])
    listed = replace(listed, flow=path_from(path.absolute().parent, flow)) if flow else listed
    entry = Entry(path, given, listed, _fields(row, options), rois)
    check_index_is_used(entry.options.refractive_index, entry.options.depth)
    return entry


def _listed_options(row: Row, options: Sequence[str]) -> ScanOptions:
    if row.decimal_mark != "." and re.fullmatch(r"\d+,\d+", spacing := row.text("spacing_um")):
        raise row.error(f"its spacing {spacing} could be one number or two; write it as DEPTH x LATERAL")
    listed = NO_OPTIONS
    for name in filter(row.text, options):
        try:
            listed = replace(listed, **{name: getattr(ScanOptions.from_texts({name: row.text(name)}), name)})
        except InputError as error:
            raise row.error(f"{error}. If the column {name} means something else, rename it") from None
    if steps := tuple(row.number(name) for name in STEPS if row.text(name)):
        if not (row.text(STEPS[0]) and row.text(STEPS[1])) or listed.spacing_um:
            raise row.error(f"give both {STEPS[0]} and {STEPS[1]}, or else spacing_um")
        listed = replace(listed, spacing_um=steps)
    return listed


def _fields(row: Row, options: Sequence[str]) -> dict[str, str]:
    """The design first, and then the table's other columns, with decimal points."""
    others = [name for name in row.cells if name not in NOT_CARRIED and name not in options]
    texts = {name: row.text(name) for name in DESIGN_NAMES if name in row.cells}
    texts |= {name: row.cells[name] for name in others if name not in texts}
    if row.decimal_mark != ",":
        return texts
    return {name: text.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", text) else text for name, text in texts.items()}


def _doubled(rows: Sequence[tuple[Row, Entry]], several_rows_a_file: bool) -> Iterator[RowError]:
    files: dict[tuple[Path, str | None], int] = {}
    facts: dict[tuple[str, ...], int] = {}
    for row, entry in rows:
        same_file = files.setdefault((entry.path.resolve(), entry.options.variable), row.line)
        same_facts = facts.setdefault(tuple(entry.fields.values()), row.line)
        if same_file != row.line and not several_rows_a_file:
            yield row.error(f"row {same_file} names the same file; give each scan one row")
        elif same_facts != row.line and entry.fields.get("repeat") and entry.fields.get("subject"):
            yield row.error(f"row {same_facts} is the same repeat of the same subject, site and visit; correct one")


def spelled_alike(entries: Sequence[Entry]) -> list[Entry]:
    """`Forearm` and `forearm ` are one site, under the first spelling. `L` is `left`, `week4` `week 4`."""
    spellings = {("side", short): side for short, side in SIDES.items()}

    def usual(name: str, text: str) -> str:
        key = name, re.sub(r"(?<=\D)[ _]+(?=\d)", "", folded(text))
        return spellings.setdefault(key, " ".join(text.split()))

    def respelled(fields: dict[str, str]) -> dict[str, str]:
        return fields | {name: usual(name, fields[name]) for name in (*DESIGN_NAMES[1:], "class") if name in fields}

    return [replace(entry, fields=respelled(entry.fields)) for entry in entries]

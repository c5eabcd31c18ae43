"""A study's table of files."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skinoct.calibration import check_index_is_used
from skinoct.columns import DESIGN_NAMES
from skinoct.errors import InputError, ReadError
from skinoct.io.kinds import frames_in, reader_for, structure_twin
from skinoct.io.options import from_text
from skinoct.study.inputs.entry import OPTION_NAMES, Entry, ScanOptions
from skinoct.tables.typed import MISSING, Row, check_subjects, folded, read_table

STEPS = ("depth_step_um", "lateral_step_um", "frame_step_um")
OPTIONS = tuple(name for name in OPTION_NAMES if name != "missing_spacing_um")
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


@dataclass(frozen=True)
class Manifest:
    """`missed` holds the fields of the rows that name no file, which are visits that were missed."""

    entries: list[Entry]
    missed: list[dict[str, str]]


def read_manifest(path: Path, given: ScanOptions, several_rows_a_file: bool = False) -> Manifest:
    """Every row is checked, and the error has a line for each mistake."""
    rows = read_table(path, ALIASES, [("file",)])
    if not any(map(_names_a_file, rows)):
        raise ReadError(f"{path}: it has no rows under its header that name a file")
    # Many logs have a column of this name for a skin type, or for lesional and clear skin.
    skin_is_ours = any(folded(row.text("skin")) in ("thin", "thick", "auto") for row in rows)
    options = [name for name in OPTIONS if name != "skin" or skin_is_ours]
    missed = [_fields(row, options) for row in rows if not _names_a_file(row)]
    rows = [row for row in rows if _names_a_file(row)]
    entries, mistakes = {}, list(check_subjects(rows))
    for row in rows:
        try:
            entries[row.line] = _entry(row, given, options)
        except InputError as error:
            mistakes.append(error if isinstance(error, ReadError) else row.error(str(error)))
    entries = dict(zip(entries, spelled_alike(list(entries.values())), strict=True))
    mistakes += _doubled([(row, entries[row.line]) for row in rows if row.line in entries], several_rows_a_file)
    if len(mistakes) > LISTED_MISTAKES:
        mistakes[LISTED_MISTAKES:] = [ReadError(f"{path}: and {len(mistakes) - LISTED_MISTAKES} more mistakes")]
    if mistakes:
        raise ReadError("\n".join(map(str, mistakes)))
    return Manifest(list(entries.values()), missed)


def _names_a_file(row: Row) -> bool:
    return folded(row.text("file")) not in NO_FILE or (bool(row.text("file")) and row.file("file").is_file())


def _entry(row: Row, given: ScanOptions, options: Sequence[str]) -> Entry:
    path, rois = row.file("file"), row.file("rois") if row.text("rois") else None
    for column, named in (("file", path), ("rois", rois)):
        if named and not os.path.exists(named):  # noqa: PTH110  (Path.exists raises for a name that is too long)
            raise row.error(f"{row.text(column)} does not exist; give its path from the table's folder")
    if structure := structure_twin(path):
        raise row.error(f"{path.name} holds blood flow, not structure; name {structure.name}")
    if not (frames_in(path) if path.is_dir() else path.is_file() and reader_for(path)):
        raise row.error(f"{row.text('file')} is neither a scan that skinoct reads nor a folder of frames")
    entry = Entry(path, given, _listed_options(row, options), _fields(row, options), rois)
    check_index_is_used(entry.options.refractive_index, entry.options.depth)
    return entry


def _listed_options(row: Row, options: Sequence[str]) -> ScanOptions:
    if row.decimal_mark != "." and re.fullmatch(r"\d+,\d+", spacing := row.text("spacing_um")):
        raise row.error(f"its spacing {spacing} could be one number or two; write it as DEPTH x LATERAL")
    listed = ScanOptions()
    for name in filter(row.text, options):
        try:
            listed = replace(listed, **from_text({name: row.text(name)}))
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


def _doubled(rows: Sequence[tuple[Row, Entry]], several_rows_a_file: bool) -> Iterator[ReadError]:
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
        return spellings.setdefault(key, text) if name in (*DESIGN_NAMES[1:], "class") else text

    return [replace(each, fields={name: usual(name, text) for name, text in each.fields.items()}) for each in entries]

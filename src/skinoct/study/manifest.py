"""A study's table of files, or a pattern that reads the same facts from their names."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skinoct.errors import InputError, ReadError
from skinoct.io.kinds import extension, frames_in, reader_for, structure_twin
from skinoct.io.reading import Reading, from_text
from skinoct.io.table import Row, check_subjects, folded, plain_name, read_table, subject_slips
from skinoct.limits import check_spacing

DESIGN = ("subject", "site", "side", "visit", "group", "treatment", "repeat")
STEPS = ("depth_step_um", "lateral_step_um", "frame_step_um")
READING = ("spacing_um", "depth", "refractive_index", "intensity", "focus", "axes", "shape", "dtype", "variable")
# Columns that name files, and so are not carried into results.
FILES = ("file", "rois", "mask")
ALIASES = {
    **dict.fromkeys(("image", "scan", "path", "filename", "file_name", "file_path", "filepath", "files"), "file"),
    **dict.fromkeys(("roi", "roi_file", "regions"), "rois"),
    **dict.fromkeys(("timepoint", "time_point"), "visit"),
    **dict.fromkeys(("rep", "replicate", "repetition"), "repeat"),
    **dict.fromkeys(("spacing", "pixel_size_um"), "spacing_um"),
    "depth_basis": "depth",
    **{
        form.format(axis): step
        for axis, step in zip(("depth", "lateral", "frame"), STEPS, strict=True)
        for form in ("{}_um", "{}_spacing_um", "spacing_{}_um")
    },
}
NOT_CARRIED = {*FILES, *READING, *STEPS, *(name for name in ALIASES if ALIASES[name] in FILES)} - {"scan", "image"}
SIDES = {"l": "left", "r": "right", "left": "left", "right": "right"}
LISTED_MISTAKES = 30


@dataclass(frozen=True)
class Entry:
    """One scan to work on. `fields` is what the study says about it, and `from_name` those that its path gave."""

    path: Path
    reading: Reading
    fields: dict[str, str] = field(default_factory=dict)
    rois: Path | None = None
    name: str = ""
    from_name: tuple[str, ...] = ()


def read_manifest(path: Path, reading: Reading, several_rows_a_file: bool = False) -> list[Entry]:
    """Each row's calibration overrides `reading`. Every row is checked, and the error has a line for each mistake."""
    rows = read_table(path, ALIASES, [("file",)])
    if not rows:
        raise ReadError(f"{path}: it has no rows under its header")
    entries, mistakes = {}, list(check_subjects(rows))
    for row in rows:
        try:
            entries[row.line] = _entry(row, reading)
        except InputError as error:
            mistakes.append(error if isinstance(error, ReadError) else row.error(str(error)))
    entries = dict(zip(entries, spelled_alike(list(entries.values())), strict=True))
    mistakes += _doubled([(row, entries[row.line]) for row in rows if row.line in entries], several_rows_a_file)
    if mistakes:
        more = [f"{path}: and {len(mistakes) - LISTED_MISTAKES} more mistakes"] * (len(mistakes) > LISTED_MISTAKES)
        raise ReadError("\n".join([*map(str, mistakes[:LISTED_MISTAKES]), *more]))
    return list(entries.values())


def _entry(row: Row, reading: Reading) -> Entry:
    if not row.text("file"):
        raise row.error("its file is empty; name one, or remove the row if the visit was missed")
    path, rois = row.file("file"), row.file("rois") if row.text("rois") else None
    for column, named in (("file", path), ("rois", rois)):
        if named and not os.path.exists(named):  # noqa: PTH110  (Path.exists raises for a name that is too long)
            raise row.error(f"{row.text(column)} does not exist; give its path from the table's folder")
    if structure := structure_twin(path):
        raise row.error(f"{path.name} holds blood flow, not structure; name {structure.name}")
    if not (frames_in(path) if path.is_dir() else path.is_file() and reader_for(path)):
        raise row.error(f"{row.text('file')} is neither a scan that skinoct reads nor a folder of frames")
    if row.decimal_commas and re.fullmatch(r"\d+,\d+", spacing := row.text("spacing_um")):
        raise row.error(f"its spacing {spacing} could be one number or two; write it as DEPTH x LATERAL")
    stated: dict[str, Any] = {}
    for name in READING:
        try:
            stated |= from_text({name: row.text(name)})
            replace(reading, **stated)
        except InputError as error:
            raise row.error(f"{error}. If the column {name} means something else, rename it") from None
    if steps := tuple(row.number(name) for name in STEPS if row.text(name)):
        if not (row.text(STEPS[0]) and row.text(STEPS[1])) or "spacing_um" in stated:
            raise row.error(f"give both {STEPS[0]} and {STEPS[1]}, or else spacing_um")
        stated["spacing_um"] = steps
    own = replace(reading, **stated)
    check_spacing(own.spacing_um)
    own.check_index()
    carried = {name: _carried(row, name) for name in row.cells if name not in NOT_CARRIED}
    return Entry(path, own, {name: carried[name] for name in DESIGN if name in carried} | carried, rois)


def _carried(row: Row, column: str) -> str:
    text = row.text(column) if column in DESIGN else row.cells[column]
    return text.replace(",", ".") if row.decimal_commas and re.fullmatch(r"-?\d+,\d+", text) else text


def _doubled(rows: Sequence[tuple[Row, Entry]], several_rows_a_file: bool) -> Iterator[ReadError]:
    files: dict[tuple[Path, str | None], int] = {}
    facts: dict[tuple[str, ...], int] = {}
    for row, entry in rows:
        same_file = files.setdefault((entry.path.resolve(), entry.reading.variable), row.line)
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
        return spellings.setdefault(key, text) if name in (*DESIGN[1:], "class") else text

    return [replace(each, fields={name: usual(name, text) for name, text in each.fields.items()}) for each in entries]


def with_pattern(entries: Sequence[Entry], pattern: str) -> list[Entry]:
    """Fields from the end of each path, less its extension. A manifest's own cells come first.

    Examples
    --------
    >>> with_pattern([Entry(Path("trial/007/AB_L_v2.dcm"), Reading())], "{subject}/*_{side}_v{visit}")[0].fields
    {'subject': '007', 'side': 'left', 'visit': '2'}
    """
    parts = re.split(r"\{([^{}]*)\}", pattern.replace("\\", "/"))
    names = [plain_name(name) for name in parts[1::2]]
    if not names or "" in names or len(set(names)) < len(names):
        raise InputError(f"--pattern {pattern}: name each field once, as in {{subject}}_{{side}}_{{visit}}")
    expression = re.compile(
        "(?:^|/)" + "([^/]+?)".join(re.escape(part).replace(r"\*", "[^/]*?") for part in parts[::2]) + "$",
        re.IGNORECASE,
    )
    named = []
    for entry in entries:
        whole = entry.path.absolute().as_posix()
        stem = re.sub(r" \(\d+\)$", "", whole.removesuffix("" if entry.path.is_dir() else extension(entry.path)))
        if not (match := expression.search(stem) or expression.search(whole)):
            raise InputError(f"{entry.path}: its name does not fit --pattern {pattern}; rename it, or use a manifest")
        found = dict(zip(names, match.groups(), strict=True))
        own = {name: text for name, text in entry.fields.items() if text or name not in found}
        named.append(replace(entry, fields=found | own, from_name=tuple(name for name in found if name not in own)))
    for _, error in subject_slips([each.fields["subject"] for each in named if "subject" in each.fields]):
        raise InputError(f"--pattern {pattern}: {error}")
    return spelled_alike(named)

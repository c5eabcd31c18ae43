"""A results folder in the forms that other programs take, with codes in place of file names."""

import json
import re
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from skinoct.errors import InputError
from skinoct.files import encoded, read_versioned, safe_name, staged, versioned
from skinoct.io.kinds import extension
from skinoct.io.table import read_table
from skinoct.io.writing import write_table, write_workbook
from skinoct.report.dictionary import describe
from skinoct.report.methods import methods_paragraph
from skinoct.study import results
from skinoct.study.edits import EditLog, Review
from skinoct.study.manifest import DESIGN
from skinoct.study.publishing import refresh, shown

WORKBOOK, METHODS = "study.xlsx", "methods.txt"
KIND, FORMAT_VERSION = "export", 1
FAILED = "the file could not be read or used"


def export(
    folder: Path,
    out: Path,
    parts: Collection[str] = (),
    real_names: bool = False,
    on_scan: Callable[[], object] = lambda: None,
) -> list[str]:
    """The workbook, the tables and the methods, and for each scan the `parts` of `scan_exports.WRITERS`.

    An earlier export in `out` is replaced whole, so that no file with a real name outlives it. Returns the new paths.
    """
    rows = refresh(folder)
    earlier = _earlier_files(out)
    provenance, log = results.read_provenance(folder), EditLog(folder)
    records, reviews = provenance["scans"], log.reviews()
    codes = {name: name for name in records} if real_names else codes_of(folder, list(records))
    rows = sorted((_coded(row, codes) for row in rows), key=lambda row: row["scan"]) if not real_names else rows
    order = list(records) if real_names else sorted(records, key=codes.__getitem__)
    columns = list(dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row))
    review_of = {name: reviews.get(record.get("edits"), Review("")) for name, record in records.items()}
    edits = [
        _coded({"scan": name, **vars(edit), "details": _brief(edit.details)}, codes)
        for name in order
        for edit in review_of[name].history
    ]
    methods = methods_paragraph(provenance, rows)
    sheets = {"scans": rows, **({"edits": edits} if edits else {})}
    sheets["dictionary"] = [{"column": name, **describe(name)} for name in columns]
    sheets["methods"] = [{"methods": methods}]

    def frames() -> Iterator[dict[str, Any]]:
        for name, row in zip(order, rows, strict=True):
            if place := shown(folder, name, records[name], review_of[name]).place:
                design = {column: row[column] for column in DESIGN if column in row}
                for frame in read_table(folder / place / results.FRAMES, {}, [("frame",)]):
                    yield _coded({"scan": name, **design, **frame.cells}, codes)

    written: list[str] = []
    with staged() as stand_in:

        def path_for(name: str) -> Path:
            written.append(name)
            return stand_in(out / name)

        write_workbook(path_for(WORKBOOK), sheets)
        write_table(path_for(results.MEASUREMENTS), rows, columns)
        with (folder / results.FRAMES).open(encoding="utf-8") as file:
            header = file.readline().rstrip().split(",")
        own = header[header.index("frame") :] if "frame" in header else []
        write_table(path_for(results.FRAMES), frames(), ["scan", *(name for name in DESIGN if name in columns), *own])
        path_for(METHODS).write_bytes(encoded(methods + "\n"))
        for name in order:
            if parts and "folder" in records[name] and None not in review_of[name].excluded:
                from skinoct.study.scan_exports import write_parts

                stem = f"{safe_name(name)}-{results.digest(name)[:4]}" if real_names else codes[name]
                write_parts(folder, records[name], review_of[name], parts, stem, path_for)
            on_scan()
        stand_in(out / results.EXPORT_MARK).write_bytes(encoded(versioned(KIND, FORMAT_VERSION, {"files": written})))
    for stale in earlier - set(written):
        (out / stale).unlink(missing_ok=True)
    return written


def _earlier_files(out: Path) -> set[str]:
    if (out / results.EXPORT_MARK).exists():
        with read_versioned(out / results.EXPORT_MARK, KIND, FORMAT_VERSION) as mark:
            return {name for name in mark["files"] if re.fullmatch(r"(\w+/)?\w[\w.-]*", name)}
    if out.is_file() or any(not file.name.startswith(".") for file in out.rglob("*") if file.is_file()):
        raise InputError(f"{out}: holds files that skinoct did not export; give --out a new or empty folder")
    return set()


def codes_of(folder: Path, names: Sequence[str]) -> dict[str, str]:
    """A scan keeps its code for good. New codes are dealt at random, so their order says nothing about the scans."""
    with results.writing(folder, 20):
        path = folder / results.KEY
        rows = read_table(path, {}, [("code",), ("file",)]) if path.exists() else []
        codes = {row.text("file"): row.text("code") for row in rows}
        for row in rows:
            if not re.fullmatch(r"[\w-]{1,40}", row.text("code"), re.ASCII):
                raise row.error("a code must be letters and digits, since files are named after it")
        if len({code.casefold() for code in codes.values()}) < len(rows):
            raise InputError(f"{path}: a code or a file is there twice; restore it from a copy")
        if new := [name for name in names if name.strip() not in codes]:
            secrets.SystemRandom().shuffle(new)
            last = max((int(re.sub(r"\D", "", code) or 0) for code in codes.values()), default=0)
            codes |= {name.strip(): f"S{last + number:05}" for number, name in enumerate(new, 1)}
            with staged() as stand_in:
                write_table(
                    stand_in(path), ({"code": code, "file": name} for name, code in codes.items()), ("code", "file")
                )
    return {name: codes[name.strip()] for name in names}


def _coded(row: Mapping[str, Any], codes: Mapping[str, str]) -> dict[str, Any]:
    """A file's name can also be in a message, a note, or a column that the manifest carried."""
    name = row["scan"]
    if (code := codes[name]) == name:
        return dict(row)
    file = Path(name).name
    stem = file.removesuffix(extension(Path(file)))
    # A short stem, such as 12, would match what is not a name.
    forms = [name, file, *[stem] * (len(stem) > 5 and not stem.isalpha())]
    coded = {}
    for column, value in row.items():
        if isinstance(value, str) and column not in DESIGN and any(form in value for form in forms):
            value = re.sub(rf"(\S*[\\/])?({'|'.join(map(re.escape, forms))})", code, value)
        coded[column] = value
    coded |= {"reason": FAILED} if row.get("status") == "failed" else {}
    return coded | {"scan": code} | ({"duplicate_of": codes[row["duplicate_of"]]} if row.get("duplicate_of") else {})


def _brief(details: Mapping[str, Any]) -> str:
    return json.dumps({name: value for name, value in details.items() if name != "points"}, ensure_ascii=False)

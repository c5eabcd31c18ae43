"""A results folder in the forms that other programs take, with codes in place of file names."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from skinoct.errors import InputError
from skinoct.files import encoded, read_versioned, safe_name, staged, versioned
from skinoct.io.table import read_table
from skinoct.io.writing import columns_of, write_table, write_workbook
from skinoct.report.dictionary import describe
from skinoct.report.methods import methods_paragraph
from skinoct.study import results
from skinoct.study.codes import Coder
from skinoct.study.edits import EditLog, Review
from skinoct.study.manifest import DESIGN
from skinoct.study.publishing import refresh, shown

WORKBOOK, METHODS = "study.xlsx", "methods.txt"
KIND, FORMAT_VERSION = "export", 1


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
    coder = Coder.none(records) if real_names else Coder.of(folder, records)
    codes = coder.codes
    rows = rows if real_names else sorted(map(coder.row, rows), key=lambda row: row["scan"])
    order = list(records) if real_names else sorted(records, key=codes.__getitem__)
    columns = columns_of(rows)
    review_of = {name: reviews.get(record.get("edits"), Review("")) for name, record in records.items()}
    edits = [
        {"scan": codes[name], **vars(edit), "details": coder.text(name, _brief(edit.details))}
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
                    yield {
                        "scan": codes[name],
                        **design,
                        **frame.cells,
                        "reason": coder.text(name, frame.cells["reason"]),
                    }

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
        with suppress(OSError):
            (out / stale).parent.rmdir()
    return written


def _earlier_files(out: Path) -> set[str]:
    """Whatever else is in the folder would be sent on with the export."""
    earlier: set[str] = set()
    if (out / results.EXPORT_MARK).exists():
        with read_versioned(out / results.EXPORT_MARK, KIND, FORMAT_VERSION) as mark:
            earlier = set(mark["files"])
    there = {path.relative_to(out).as_posix() for path in out.rglob("[!.]*") if path.is_file()}
    if out.is_file() or there - earlier - {results.EXPORT_MARK}:
        raise InputError(f"{out}: holds files that skinoct did not export; give --out a new or empty folder")
    return there & earlier


def _brief(details: Mapping[str, Any]) -> str:
    return json.dumps({name: value for name, value in details.items() if name != "points"}, ensure_ascii=False)

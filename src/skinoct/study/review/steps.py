"""The commands that would repeat what was done in the app, kept with the study."""

import posixpath
import re
import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

import pandas as pd

from skinoct.files import staged
from skinoct.study import layout
from skinoct.study.results.records import MeasuredScan, Provenance, Record
from skinoct.tables.writing import write_table

COMMANDS = "commands.txt"
HEADING = "# To repeat a step, run its command in the study's folder. On Windows, use PowerShell.\n"


def record(folder: Path, what: str, arguments: Sequence[str]) -> None:
    path = folder / layout.STEPS / COMMANDS
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("" if file.tell() else HEADING)
        file.write(f"\n# {datetime.now():%Y-%m-%d %H:%M} {what}\nskinoct {' '.join(map(_quoted, arguments))}\n")


def recorded(folder: Path) -> str:
    path = folder / layout.STEPS / COMMANDS
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _quoted(argument: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(argument)
    # PowerShell takes typographic quotes for plain ones.
    escaped = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", argument)
    return argument if re.fullmatch(r"[\w./=-]+", argument) else f"'{escaped}'"


def record_measuring(folder: Path, provenance: Provenance) -> None:
    """Writes the study as it now is as manifests, one for the scans with each set of fields."""
    if not provenance.scans or not (model := provenance.model):
        return
    tables: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for each in provenance.scans.values():
        tables.setdefault(tuple(each.fields), []).append(_row(each))
    for fields in provenance.missed:
        tables.get(tuple(fields), []).append(fields)
    first = len(list((folder / layout.STEPS).glob("scans-*.csv"))) + 1
    names = [f"{layout.STEPS}/scans-{number}.csv" for number in range(first, first + len(tables))]
    with staged() as stand_in:
        for name, rows in zip(names, tables.values(), strict=True):
            write_table(stand_in(folder / name), pd.DataFrame(rows, dtype=object).fillna(""))
    options = [] if model.source == "bundled" else ["--model", model.source]
    options += [word for name, value in model.changes.items() for word in ("--set", f"{name}={value}")]
    options += [] if provenance.despeckle == "none" else ["--despeckle", provenance.despeckle]
    record(
        folder, "Measure the scans, as they are now listed and calibrated", ["measure", *names, *options, "--out", "."]
    )


def _row(record: Record) -> dict[str, str]:
    options = {name: _as_text(getattr(record.reading, name)) for name in record.reading.given}
    missing = options.pop("missing_spacing_um", "")
    if missing and isinstance(record, MeasuredScan) and record.calibration.spacing_source == "user":
        options.setdefault("spacing_um", missing)
    on_another_drive = Path(record.relative_path).is_absolute()
    file = record.relative_path if on_another_drive else str(PurePosixPath("..", record.relative_path))
    if "flow" in options:
        options["flow"] = posixpath.normpath(posixpath.join(posixpath.dirname(file), options["flow"]))
    return {"file": file} | record.fields | options


def _as_text(option: object) -> str:
    return " x ".join(map(str, option)) if isinstance(option, tuple) else str(option)

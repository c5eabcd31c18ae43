"""One scan's boundaries and rows in the cache. All of it can be made again from the study's record and its scans."""

import json
import math
import re
import shutil
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.despeckling import despeckle
from skinoct.files import digest, naming_the_file, sweep, write_together
from skinoct.layers import Layers, Offsets
from skinoct.measurement.table import Measurements
from skinoct.progress import Advance, ignore
from skinoct.scan import Scan
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import segment
from skinoct.segmentation.settings import Settings
from skinoct.study import layout
from skinoct.study.options import Despeckle, ScanOptions
from skinoct.study.state.records import Cell, Summary

BOUNDARIES, FRAMES, PROFILE, SUMMARY_FILE = "boundaries.npz", "frames.json", "profile.json", "summary.json"
# The libraries whose versions can move a number.
NUMERICAL_LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-python-headless")

Columns = dict[str, list[Cell]]
# A scan's figures, with the shape and the calibration that it was read with.
Cached = tuple[Summary, tuple[int, int, int], Calibration]
CACHED: TypeAdapter[Cached] = TypeAdapter(Cached)


def find_boundaries(
    scan: Scan, model: Model[Settings], filter_: Despeckle, options: ScanOptions, advance: Advance = ignore
) -> bytes:
    """Find the lines as they are stored. They are measured in that form, so that accepting them moves no number."""
    scan = scan if filter_ == "none" else despeckle(scan, filter_)
    skin, landmarks = options.skin or "auto", options.landmarks or "traced"
    return segment(
        scan, model, on_frame=lambda: advance(1 / len(scan.pixels)), skin=skin, landmarks=landmarks
    ).to_bytes()


def read_layers(place: Path, offsets_um: Offsets) -> Layers:
    """`offsets_um` is the model's, which version 1 did not keep with the boundaries."""
    with naming_the_file(place / BOUNDARIES):
        return Layers.from_bytes((place / BOUNDARIES).read_bytes(), offsets_um)


def summarised(place: str, measurements: Measurements, boundaries: bytes) -> tuple[Summary, dict[str, bytes]]:
    """A scan's summary, and the content of each of its other files."""
    tables = {FRAMES: measurements.frames, PROFILE: measurements.depths.table}
    contents = {BOUNDARIES: boundaries} | {name: json.dumps(as_columns(tables[name])).encode() for name in tables}
    summary = Summary(
        place=place,
        row={name: values[0] for name, values in as_columns(measurements.whole).items()},
        libraries=_libraries(),
        signature=columns.SIGNATURE,
        checksums={name: zlib.crc32(content) for name, content in contents.items()},
    )
    return summary, contents


def summary_of_mark(key: str, row: Mapping[str, Cell]) -> Summary:
    """The figures of an outline or a caliper, which the study's record keeps without any files."""
    cells = {name: _known(cell) for name, cell in row.items()}
    return Summary(place=key, row=cells, libraries=_libraries(), signature=columns.SIGNATURE)


def write_results(root: Path, scan: Scan, summary: Summary, contents: Mapping[str, bytes]) -> None:
    """The summary is replaced last, so a folder is complete if that is there."""
    stored = asdict(summary) | {"shape": scan.pixels.shape, "calibration": asdict(scan.calibration)}
    files = {**contents, SUMMARY_FILE: json.dumps(stored | {"check": digest(stored)}).encode()}
    write_together({root / summary.place / name: content for name, content in files.items()})


def read_results(root: Path, place: str) -> Cached | None:
    """What a folder's summary holds, unless any of its files is damaged or it was made with other columns."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads((root / place / SUMMARY_FILE).read_bytes())
        checksums = {name: zlib.crc32((root / place / Path(name).name).read_bytes()) for name in stored["checksums"]}
        is_sound = stored.pop("check") == digest(stored) and checksums == stored["checksums"]
        if is_sound and stored["signature"] == columns.SIGNATURE:
            return CACHED.validate_python((stored | {"place": place}, stored["shape"], stored["calibration"]))
    return None


def read_table(root: Path, summary: Summary, name: str) -> Columns | None:
    """`FRAMES` or `PROFILE`, or None if it is missing or damaged. Version 1 kept frames as CSV, and had no profile."""
    try:
        if name in summary.checksums:
            content = (root / summary.place / name).read_bytes()
            return json.loads(content) if zlib.crc32(content) == summary.checksums[name] else None
        if name == PROFILE:
            return {}
        texts = {"reason": object, "flags": object}
        table = pd.read_csv(root / summary.place / layout.FRAMES, keep_default_na=False, na_values="", dtype=texts)
        return as_columns(table.fillna({"reason": "", "flags": ""}))
    except OSError, ValueError:
        return None


def as_columns(table: pd.DataFrame) -> Columns:
    """A table's cells by column, with None for what is missing."""
    return {
        str(name): list(map(_known, cells))
        for name, cells in zip(table.columns, table.to_numpy(object).T.tolist(), strict=True)
    }


def _known(cell: Cell) -> Cell:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def prune(root: Path, used: Collection[str]) -> None:
    """Delete our folders in the cache that are not `used`, and what a killed run was in the middle of writing."""
    for place in [*root.glob("*/"), *root.glob("*/*/")]:
        if re.search(r"-[0-9a-f]{12}$", place.name) and place.relative_to(root).as_posix() not in used:
            shutil.rmtree(place, ignore_errors=True)
    sweep(root, "*/")


@cache
def _libraries() -> dict[str, str]:
    return {library: version(library) for library in NUMERICAL_LIBRARIES}

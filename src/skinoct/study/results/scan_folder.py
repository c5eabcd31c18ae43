"""One scan's stored boundaries and measurements, as found or as reviewed."""

import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.files import digest, naming_the_file, safe_name, write_together
from skinoct.layers import Layers, Offsets
from skinoct.measurement.table import Measurements
from skinoct.scan import Scan
from skinoct.study import layout

BOUNDARIES, FRAMES, PROFILE, SUMMARY = "boundaries.npz", "frames.json", "profile.json", "summary.json"
# The libraries whose versions can move a number.
NUMERICAL_LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-python-headless")

Cell = str | int | float | None
Row = dict[str, Cell]
Columns = dict[str, list[Cell]]


@dataclass(frozen=True)
class Summary:
    """`signature` is that of the columns when it was measured, and `checksums` those of the folder's other files.

    Version 1 has neither, and lists its pictures under `figures`.
    """

    row: Row
    shape: tuple[int, int, int]
    calibration: Calibration
    libraries: dict[str, str]
    signature: str = ""
    checksums: dict[str, int] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, scan: Scan, measurements: Measurements, checksums: Mapping[str, int]) -> "Summary":
        row = {name: values[0] for name, values in as_columns(measurements.whole).items()}
        frames, rows, width = scan.pixels.shape
        return cls(row, (frames, rows, width), scan.calibration, _libraries(), columns.SIGNATURE, {**checksums})

    @property
    def is_current(self) -> bool:
        return self.signature == columns.SIGNATURE


SUMMARY_READER = TypeAdapter(Summary)


def folder_name(name: str, *identity: object) -> str:
    """Where a scan's files go, relative to the results folder.

    It differs whenever `identity` does, so a run that stops halfway has changed nothing that the last one points to.
    """
    return f"{layout.SCANS}/{safe_name(name)}-{digest(name, *identity)}"


@dataclass(frozen=True)
class ScanFolder:
    path: Path

    def summary(self, verify: bool = False) -> Summary | None:
        """None unless the summary is as it was written and, with `verify`, so are the folder's other files."""
        try:
            stored = json.loads((self.path / SUMMARY).read_bytes())
            if stored.pop("check") != digest(stored):
                return None
            summary = SUMMARY_READER.validate_python(stored)
            checked = summary.checksums.items() if verify else ()
            return summary if all(zlib.crc32((self.path / name).read_bytes()) == crc for name, crc in checked) else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def layers(self, offsets_um: Offsets) -> Layers:
        """`offsets_um` is the model's, which version 1 did not keep with the boundaries."""
        with naming_the_file(self.path / BOUNDARIES):
            return Layers.from_bytes((self.path / BOUNDARIES).read_bytes(), offsets_um)

    def frames(self, summary: Summary) -> Columns | None:
        """None if they are missing or damaged."""
        if FRAMES in summary.checksums:
            return self._table(FRAMES, summary)
        try:
            return _frames_of_version_1(self.path / layout.FRAMES)
        except (OSError, ValueError):
            return None

    def profile(self, summary: Summary) -> Columns | None:
        """None if it is missing or damaged. Version 1 has none, and gives an empty one."""
        return self._table(PROFILE, summary) if PROFILE in summary.checksums else {}

    def _table(self, name: str, summary: Summary) -> Columns | None:
        try:
            content = (self.path / name).read_bytes()
        except OSError:
            return None
        return json.loads(content) if zlib.crc32(content) == summary.checksums[name] else None

    def write(self, scan: Scan, measurements: Measurements, boundaries: bytes) -> Summary:
        """The summary is replaced last, so the folder is complete if it is there."""
        tables = {FRAMES: measurements.frames, PROFILE: measurements.depths.table}
        contents = {BOUNDARIES: boundaries} | {name: json.dumps(as_columns(tables[name])).encode() for name in tables}
        summary = Summary.of(scan, measurements, {name: zlib.crc32(content) for name, content in contents.items()})
        contents[SUMMARY] = json.dumps(asdict(summary) | {"check": digest(asdict(summary))}).encode()
        write_together({self.path / name: content for name, content in contents.items()})
        return summary


def as_columns(table: pd.DataFrame) -> Columns:
    """With None for what is missing."""
    return {
        str(name): [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]
        for name, cells in zip(table.columns, table.to_numpy(object).T.tolist(), strict=True)
    }


def _frames_of_version_1(path: Path) -> Columns:
    table = pd.read_csv(path, keep_default_na=False, na_values="", dtype={"reason": object, "flags": object})
    return as_columns(table.fillna({"reason": "", "flags": ""}))


@cache
def _libraries() -> dict[str, str]:
    return {library: version(library) for library in NUMERICAL_LIBRARIES}

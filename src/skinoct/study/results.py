"""The results folder: its layout, its version, and reading and writing its parts. docs/results.md describes it."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skinoct.errors import InputError
from skinoct.files import write_whole
from skinoct.layers import BOUNDARIES, Layers

FORMAT = "skinoct-results"
FORMAT_VERSION = 1
PROVENANCE, MEASUREMENTS, FRAMES, REPORT, SCANS = OWN_NAMES = (
    "provenance.json",
    "measurements.csv",
    "frames.csv",
    "report.html",
    "scans",
)
EARLIER = "earlier"
BOUNDARY_FILE = "boundaries.npz"


def is_results_folder(folder: Path) -> bool:
    return _provenance(folder) is not None


def _provenance(folder: Path) -> dict[str, Any] | None:
    try:
        provenance = json.loads((folder / PROVENANCE).read_bytes())
    except (OSError, ValueError):
        return None
    return provenance if isinstance(provenance, dict) and provenance.get("format") == FORMAT else None


def read_provenance(folder: Path) -> dict[str, Any]:
    provenance = _provenance(folder)
    if provenance is None:
        raise InputError(f"{folder}: not a results folder; name the one that `skinoct measure --out` wrote")
    if provenance["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder}: written by a newer skinoct; upgrade skinoct")
    return provenance


def write_provenance(folder: Path, provenance: Mapping[str, Any]) -> None:
    stamped = {"format": FORMAT, "format_version": FORMAT_VERSION, **provenance}
    write_whole(folder / PROVENANCE, json.dumps(stamped, indent=2, ensure_ascii=False) + "\n")


def claim(folder: Path) -> dict[str, Any]:
    """Make `folder` a results folder, unless that would write over other files, and return its provenance."""
    if not is_results_folder(folder):
        if folder.is_file():
            raise InputError(f"{folder}: this is a file; give --out a folder")
        if clashes := [name for name in OWN_NAMES if (folder / name).exists()]:
            raise InputError(f"{folder}: holds a {clashes[0]} that skinoct did not write; give --out another folder")
        write_provenance(folder, {"scans": {}})
    return read_provenance(folder)


def set_aside(folder: Path, provenance: Mapping[str, Any]) -> Path:
    """Copy the last run's tables, report and provenance to where the next run will not replace them."""
    kept = folder / EARLIER / re.sub(r"\W", "", provenance["created"].split("+")[0])
    for name in (PROVENANCE, MEASUREMENTS, FRAMES, REPORT):
        if (folder / name).exists():
            write_whole(kept / name, (folder / name).read_bytes())
    return kept


def scan_folder(name: str, *identity: object) -> str:
    """Where a scan's files go, relative to the results folder; safe on any file system.

    It differs whenever `identity` does, so a run that stops halfway has changed nothing that the last one points to.
    """
    digest = hashlib.sha256(json.dumps([name, *identity]).encode()).hexdigest()
    return f"{SCANS}/{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[-40:]}-{digest[:12]}"


def save_layers(path: Path, layers: Layers) -> None:
    arrays: dict[str, Any] = {name: depths.astype(np.float32) for name, depths in layers.boundaries.items()}
    arrays |= {f"{name}_confidence": values.astype(np.float16) for name, values in layers.confidence.items()}
    content = io.BytesIO()
    np.savez(content, landmarks=layers.landmarks, **arrays)
    write_whole(path, content.getvalue())


def load_layers(folder: str | Path, scan: str) -> Layers:
    """The stored boundaries of the scan that has this name in the folder's measurements.csv."""
    record = read_provenance(Path(folder))["scans"].get(scan, {})
    if "folder" not in record:
        raise InputError(f"{folder}: holds no boundaries for {scan!r}; see the scan column of {MEASUREMENTS}")
    with np.load(Path(folder, record["folder"], BOUNDARY_FILE)) as arrays:
        return Layers(
            **{name: arrays[name] for name in BOUNDARIES},
            confidence={name: arrays[f"{name}_confidence"] for name in BOUNDARIES},
            landmarks=str(arrays["landmarks"]),
        )


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Iterable[str]) -> None:
    """CSV in UTF-8, with six significant figures and an empty cell for what is missing."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    write_whole(path, text.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.6g}"
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

"""Measure files into a results folder."""

import hashlib
import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from skinoct import __version__, io
from skinoct.errors import InputError, ReadError
from skinoct.files import write_whole
from skinoct.layers import Layers
from skinoct.measurement.table import Measurements
from skinoct.report.figures import scan_figures
from skinoct.report.results import results_page
from skinoct.scan import Calibration, Scan
from skinoct.segmentation.model import Model
from skinoct.segmentation.pipeline import check_spacing, segment
from skinoct.segmentation.settings import Settings
from skinoct.study import results

# The libraries whose versions can move a number.
NUMERICAL_LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-python-headless")


@dataclass(frozen=True)
class ScanResult:
    row: dict[str, Any]
    provenance: dict[str, Any]
    frames: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)  # captions by path in the results folder


@dataclass(frozen=True)
class Run:
    rows: list[dict[str, Any]]
    earlier: Path | None  # where the last run's tables now are, if this one left out or changed any of its scans


def measure_files(
    scans: Mapping[str, Path],
    folder: Path,
    stated: Calibration,
    model: Model[Settings],
    on_progress: Callable[[float], object] = lambda scans: None,
    on_failure: Callable[[str], object] = lambda message: None,
) -> Run:
    """Measure each of `scans`, by name, and write `folder`. A file that cannot be read gets a `failed` row."""
    check_spacing(stated)
    earlier = results.claim(folder)
    done = {}
    for name, path in scans.items():
        try:
            done[name] = _measure_file(name, path, folder, stated, model, on_progress)
        except InputError as error:
            cause = str(error).removeprefix(f"{path}: ")
            done[name] = ScanResult({"scan": name, "status": "failed", "reason": cause}, {"path": str(path.absolute())})
            on_failure(str(error) if isinstance(error, ReadError) else f"{path}: {cause}")
            on_progress(1)

    now = {result.provenance.get("folder") for result in done.values()}
    replaces = any(record.get("folder") not in now for record in earlier["scans"].values() if "folder" in record)
    kept = results.set_aside(folder, earlier) if replaces else None
    rows = [result.row for result in done.values()]
    scan_columns, frame_columns = _columns()
    results.write_table(folder / results.MEASUREMENTS, rows, scan_columns)
    results.write_table(
        folder / results.FRAMES, (row for result in done.values() for row in result.frames), frame_columns
    )
    page = results_page(folder, [(_without_nan(result.row), result.figures) for result in done.values()])
    write_whole(folder / results.REPORT, page)
    settings = {name: value for name, value in asdict(stated).items() if name != "spacing_source"}
    results.write_provenance(
        folder,
        {
            "skinoct_version": __version__,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "libraries": {library: version(library) for library in NUMERICAL_LIBRARIES},
            "settings": settings,
            "model": {
                "name": model.name,
                "method": model.stored.method,
                "sha256": model.stored.sha256,
                "settings": asdict(model.settings),
                "landmarks": asdict(model.stored.landmarks),
            },
            "scans": {name: result.provenance for name, result in done.items()},
        },
    )
    return Run(rows, kept)


def _measure_file(
    name: str,
    path: Path,
    folder: Path,
    stated: Calibration,
    model: Model[Settings],
    on_progress: Callable[[float], object],
) -> ScanResult:
    scan = io.calibrated(io.load(path), stated)
    with ThreadPoolExecutor(1) as beside:
        hashing = beside.submit(_sha256, path)
        layers = segment(scan, model, on_frame=lambda: on_progress(1 / len(scan.pixels)))
    calibration = asdict(scan.calibration)
    own = results.scan_folder(name, hashing.result(), calibration, model.stored.sha256, __version__)
    results.save_layers(folder / own / results.BOUNDARY_FILE, layers)
    figures = {}
    for figure in scan_figures(scan, layers):
        write_whole(folder / own / f"{figure.name}.svg", figure.svg)
        figures[f"{own}/{figure.name}.svg"] = figure.caption
    measurements = Measurements(scan, layers)
    provenance = {
        "path": str(path.absolute()),
        "sha256": hashing.result(),
        "shape": scan.pixels.shape,
        "calibration": calibration,
        "folder": own,
    }
    frames = [{"scan": name, **row} for row in measurements.by_frame()]
    return ScanResult({"scan": name, **measurements.whole()}, provenance, frames, figures)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _columns() -> tuple[list[str], list[str]]:
    """The tables have the same columns whatever was measured, even if nothing was."""
    nothing = Measurements(Scan([[0]]), Layers([math.nan], [math.nan]))
    return ["scan", *nothing.whole()], ["scan", *nothing.by_frame()[0]]


def _without_nan(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in row.items()}

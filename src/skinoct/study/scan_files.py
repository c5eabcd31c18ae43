"""Writing one scan's boundaries, measurements and figures, as found or as reviewed."""

import json
import math
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from skinoct.files import encoded, staged
from skinoct.io import boundaries
from skinoct.io.writing import write_table
from skinoct.layers import Layers
from skinoct.measurement.table import Measurements
from skinoct.report.figures import scan_figures
from skinoct.scan import Scan
from skinoct.study import results
from skinoct.study.edits import Review

# The libraries whose versions can move a number.
NUMERICAL_LIBRARIES = ("numpy", "numba", "onnxruntime", "opencv-python-headless")


def write_scan_files(place: Path, scan: Scan, layers: Layers, review: Review | None = None, lost: bool = False) -> None:
    """`lost` says that the original was not found, and `scan` only stands in for it."""
    review = review or Review("")
    excluded = review.reasons(len(scan.pixels))
    content = boundaries.packed(layers)
    # Measured as stored, so that accepting a scan moves no number.
    layers = boundaries.unpacked(content)
    measurements = Measurements(scan, layers, excluded, ["no_original"] * lost)
    frames = [row | {"review": review.state_of(row["frame"])} for row in measurements.by_frame()]
    figures = scan_figures(scan, layers.without(list(excluded)))
    summary = {
        "row": {name: _plain(value) for name, value in measurements.whole().items()},
        "frame_columns": list(frames[0]),
        "figures": {f"{figure.name}.svg": figure.caption for figure in figures},
        "shape": scan.pixels.shape,
        "calibration": asdict(scan.calibration),
        "libraries": _libraries(),
    }
    with staged() as stand_in:
        stand_in(place / results.BOUNDARY_FILE).write_bytes(content)
        write_table(stand_in(place / results.FRAMES), frames, frames[0])
        for figure in figures:
            stand_in(place / f"{figure.name}.svg").write_bytes(encoded(figure.svg))
        stand_in(place / results.SUMMARY).write_text(json.dumps(summary | {"check": results.digest(summary)}))


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


@cache
def _libraries() -> dict[str, str]:
    return {library: version(library) for library in NUMERICAL_LIBRARIES}

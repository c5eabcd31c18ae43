"""A reader for napari, which is not a dependency: it finds this module through napari.yaml."""

import math
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skinoct.errors import SkinoctWarning
from skinoct.io.kinds import READERS, extension
from skinoct.io.reading import read
from skinoct.layers import Layers, mask_between
from skinoct.scan import Scan
from skinoct.study.layout import is_results_folder

# napari's own form: the array, the layer's arguments, and the kind of layer.
LayerData = tuple[Any, dict[str, Any], str]
EPIDERMIS, STRATUM_CORNEUM = 1, 2
# Each scan is held in memory. A larger study opens with its first scans; any other opens from its folder in cache/.
MOST_BYTES = 2 * 2**30


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    given = Path(path)
    if is_results_folder(given) or (given.is_dir() and is_results_folder(given.absolute().parent.parent)):
        return read_results
    return read_scan if extension(given).lower() in READERS and given.is_file() else None


def read_scan(path: str) -> list[LayerData]:
    from skinoct.segmentation.pipeline import segment

    scan = read(path)
    if scan.calibration.refused_spacing:
        return [(scan.pixels, {"name": Path(path).name}, "image")]
    return list(_layers(Path(path).name, scan, segment(scan), shown=True))


def read_results(path: str) -> list[LayerData]:
    """With the corrected boundaries. Only the first scan is shown at first."""
    from skinoct.study.results.folder import open_results

    given = Path(path).absolute()
    results = open_results(given if is_results_folder(given) else given.parent.parent)
    found: list[LayerData] = []
    for name in results.measured:
        if given == results.folder or given.name == results.result(name).measured.folder:
            if sum(each[0].nbytes for each in found) > MOST_BYTES:
                warnings.warn(f"only the first {len(found) // 2} scans were opened", SkinoctWarning, stacklevel=2)
                break
            found += _layers(name, results.scan(name), results.result(name).counted_layers(), shown=not found)
    return found


def _layers(name: str, scan: Scan, layers: Layers, shown: bool) -> Iterator[LayerData]:
    """Depth is in tissue, so that a thickness measured on the screen is the one in the tables."""
    ruler, frame_um, rows = scan.calibration.ruler, scan.calibration.frame_step_um, scan.pixels.shape[1]
    shared = {"scale": (1.0 if math.isnan(frame_um) else frame_um, ruler.row, ruler.column), "visible": shown}
    if scan.spacing_um:
        shared["units"] = "um"
    labels = layers.epidermis_mask(rows) * np.uint8(EPIDERMIS)
    labels[mask_between(layers.surface, layers.stratum_corneum, rows)] = STRATUM_CORNEUM
    yield scan.pixels, shared | {"name": name}, "image"
    yield labels, shared | {"name": f"{name} layers", "opacity": 0.35}, "labels"

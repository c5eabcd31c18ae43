"""A classifier slid over a frame."""

import math
import warnings
from pathlib import Path

import numpy as np

from skinoct.classification.classifier import Classifier
from skinoct.classification.feature_table import feature_set
from skinoct.errors import InputError, SkinoctWarning
from skinoct.files import staged
from skinoct.io.formats import tiff
from skinoct.layers import Depths, Floats
from skinoct.measurement.entrance import entrance_of
from skinoct.measurement.regions import Region
from skinoct.report.figures.probability import probability_picture
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment
from skinoct.workflows.features import Extraction, region_features

# Windows overlap by all but this share of their size.
STEP_SHARE = 0.15
# Where a classifier does not know how deep its regions lay, windows start this far down, past the entrance peak.
USUAL_TOP_UM = 40.0


def write_probability_map(scan: Scan, frame: int | None, classifier: Classifier, how: Extraction, like: Path) -> Path:
    """A picture, and a TIFF with a plane for each class, named after `like`. Returns the picture's path."""
    frame = len(scan.pixels) // 2 if frame is None else frame
    values = probability_map(scan, frame, classifier, how)
    picture, planes = (like.with_name(f"{like.stem}_probability_{frame}.{kind}") for kind in ("png", "tif"))
    with staged() as stand_in:
        stand_in(picture).write_bytes(probability_picture(scan, frame, values, classifier.classes))
        tiff.write(stand_in(planes), values, scan.spacing_um and scan.spacing_um[:2])
    return picture


def probability_map(scan: Scan, frame: int, classifier: Classifier, how: Extraction) -> Floats:
    """(classes, depth, width): the mean over the windows that cover each pixel, NaN where none does.

    Windows have the size of the training regions, and lie at the depths where those did. The classifier knows nothing
    of air, or of deeper and dimmer tissue.
    """
    frames, rows, columns = scan.pixels.shape
    if not classifier.window:
        raise InputError("the classifier's table had no height and width, so it has no size of window")
    if frame not in range(frames):
        raise InputError(f"there is no frame {frame}; the scan has {frames}, counted from 0")
    height, width = classifier.window
    surface, offsets = _surface(scan, frame, how), _tops_under_surface(classifier, height, scan)
    windows = [
        Region(frame, top, left, height, width)
        for left in _spread(0, columns - width, width)
        if np.isfinite(start := surface[left : left + width].mean())
        for offset in offsets
        if 0 <= (top := round(start) + offset) <= rows - height
    ]
    if not windows:
        raise InputError(f"no window of {height} x {width} pixels fits under a skin surface in frame {frame}")
    # Only a manifest can state these two, so here they are taken on trust.
    trusted = {name: classifier.settings.get(name) or "" for name in ("scanner", "gain")}
    features = feature_set([region_features(scan, windows, how).assign(**trusted)], classifier.texture)
    sums = np.zeros((len(classifier.classes), rows, columns), np.float32)
    for window, each in zip(windows, classifier.probabilities(features).fillna(0).to_numpy(), strict=True):
        sums[:, window.top : window.top + height, window.left : window.left + width] += each[:, None, None]
    total = sums.sum(axis=0)
    return sums / np.where((total > 0) & ~(np.arange(rows)[:, None] < surface), total, np.nan)


def _surface(scan: Scan, frame: int, how: Extraction) -> Depths:
    """The line that the training regions' depths were counted from or, if it cannot be found, the model's."""
    depths = entrance_of(scan.pixels[frame], scan.calibration).depths
    return segment(scan.frame(frame), how.model.load()).surface[0] if np.isnan(depths).all() else depths


def _tops_under_surface(classifier: Classifier, height: int, scan: Scan) -> list[int]:
    if not classifier.depths:
        message = (
            "the classifier does not record how deep its regions lay, so the map keeps to just under the surface; "
            "to map deeper, make its features again and retrain it"
        )
        warnings.warn(message, SkinoctWarning, stacklevel=3)
        return [round(USUAL_TOP_UM / scan.calibration.working_step_um[0])]
    top, bottom = np.clip(classifier.depths, -scan.pixels.shape[1], scan.pixels.shape[1]).tolist()
    return _spread(top, max(bottom - height, top), height)


def _spread(first: int, last: int, size: int) -> list[int]:
    """The places of overlapping windows of this size, from `first` to `last`."""
    steps = math.ceil((last - first) / max(STEP_SHARE * size, 2))
    return np.linspace(first, last, steps + 1).round().astype(int).tolist() if last >= first else []

"""A classifier slid over a frame."""

from pathlib import Path

import numpy as np

from skinoct.classification.classifier import Classifier
from skinoct.classification.feature_table import feature_set
from skinoct.errors import InputError
from skinoct.files import staged
from skinoct.io.formats import tiff
from skinoct.layers import Floats
from skinoct.measurement.regions import Region
from skinoct.report.pages.classifier import probability_picture
from skinoct.scan import Scan
from skinoct.segmentation.pipeline import segment
from skinoct.workflows.features import Extraction, region_features

# Windows overlap by all but this share of their size, and start no deeper than this under the surface.
STEP_SHARE, DEEPEST_UM = 0.15, 300.0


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

    Windows have the size of the training regions, and lie under the skin's surface: air belongs to no class.
    """
    frames, rows, columns = scan.pixels.shape
    if not classifier.window:
        raise InputError("the classifier's table had no height and width, so it has no size of window")
    if frame not in range(frames):
        raise InputError(f"there is no frame {frame}; the scan has {frames}, counted from 0")
    height, width = classifier.window
    surface = segment(scan.frame(frame), how.model.load()).surface[0]
    deepest = DEEPEST_UM / scan.calibration.working_step_um[0]
    windows = [
        Region(frame, top, left, height, width)
        for left in range(0, columns - width + 1, max(int(STEP_SHARE * width), 2))
        if np.isfinite(start := surface[left : left + width].mean())
        for top in range(int(start) + 1, min(int(start + deepest), rows - height) + 1, max(int(STEP_SHARE * height), 2))
    ]
    if not windows:
        raise InputError(f"no window of {height} x {width} pixels fits under a skin surface in frame {frame}")
    # Only a manifest can state these two, so here they are taken on trust.
    trusted = {name: classifier.settings.get(name) or "" for name in ("scanner", "gain")}
    found = classifier.probabilities(feature_set([region_features(scan, windows, how).assign(**trusted)]))
    sums = np.zeros((len(classifier.classes), rows, columns), np.float32)
    for window, each in zip(windows, found.fillna(0).to_numpy(), strict=True):
        sums[:, window.top : window.top + height, window.left : window.left + width] += each[:, None, None]
    total = sums.sum(axis=0)
    return sums / np.where(total > 0, total, np.nan)

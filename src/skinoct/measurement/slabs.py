"""The skin seen from above, between boundaries."""

import numpy as np

from skinoct.layers import Depths, Floats, Layers, mask_between
from skinoct.measurement.intensity import as_floats, as_logarithmic
from skinoct.measurement.optics import LAYER_NAMES, layer_spans
from skinoct.measurement.thickness import known_mean
from skinoct.scan import Scan


def en_face_slabs(scan: Scan, layers: Layers) -> dict[str, Floats]:
    """For each layer, (frames, width): the mean dB or grey value down each column, NaN where it was not measured."""
    slabs = {name: np.empty(layers.surface.shape) for name in LAYER_NAMES}
    for frame, pixels in enumerate(scan.pixels):
        values = as_logarithmic(as_floats(pixels, scan.calibration), scan.calibration)
        for name, (upper, lower) in layer_spans(scan, layers, frame).items():
            slabs[name][frame] = _mean_between(values, upper, lower)
    return slabs


def _mean_between(values: Floats, upper: Depths, lower: Depths) -> Floats:
    top = max(int(np.fmin.reduce(upper, initial=len(values))), 0)
    band = values[top : int(np.fmax.reduce(lower, initial=top)) + 1]
    return known_mean(np.where(mask_between(upper - top, lower - top, len(band)), band, np.nan).T)

"""The skin seen from above, between boundaries."""

import numpy as np

from skinoct.layers import Floats, Layers, mask_between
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
            slabs[name][frame] = known_mean(np.where(mask_between(upper, lower, len(values)), values, np.nan).T)
    return slabs

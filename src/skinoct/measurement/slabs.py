"""The skin seen from above, between boundaries."""

import numpy as np

from skinoct.layers import Depths, Floats, Layers, mask_between
from skinoct.measurement.intensity import as_floats, as_logarithmic
from skinoct.measurement.optics import LAYER_NAMES, layer_spans
from skinoct.measurement.thickness import known_mean
from skinoct.scan import Scan

# A slab of this thickness averages enough speckle to show the skin's own pattern.
SLAB_UM = 50.0


def en_face_slabs(scan: Scan, layers: Layers) -> dict[str, Floats]:
    """For each layer, (frames, width): the mean dB or grey value down each column, NaN where it was not measured."""
    slabs = {name: np.empty(layers.surface.shape) for name in LAYER_NAMES}
    for frame, pixels in enumerate(scan.pixels):
        values = as_logarithmic(as_floats(pixels, scan.calibration), scan.calibration)
        for name, (upper, lower) in layer_spans(scan, layers, frame).items():
            slabs[name][frame] = _mean_between(values, upper, lower)
    return slabs


def slab_under_surface(scan: Scan, layers: Layers, depth_um: float) -> Floats:
    """The mean dB or grey value of a thin slab at a depth under the surface, as (frames, width)."""
    row_um = scan.calibration.tissue_step_um if scan.spacing_um else scan.calibration.working_step_um[0]
    slab = np.empty(layers.surface.shape)
    for frame, pixels in enumerate(scan.pixels):
        upper = layers.surface[frame] + depth_um / row_um
        values = as_logarithmic(as_floats(pixels, scan.calibration), scan.calibration)
        slab[frame] = _mean_between(values, upper, upper + max(SLAB_UM / row_um, 1))
    return slab


def _mean_between(values: Floats, upper: Depths, lower: Depths) -> Floats:
    top = max(int(np.fmin.reduce(upper, initial=len(values))), 0)
    band = values[top : int(np.fmax.reduce(lower, initial=top)) + 1]
    return known_mean(np.where(mask_between(upper - top, lower - top, len(band)), band, np.nan).T)

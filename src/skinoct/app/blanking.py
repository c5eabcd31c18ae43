"""Hiding the air of a picture from a blinded reviewer, since scanners print names and dates there."""

import numpy as np

from skinoct.layers import Mask, bridged
from skinoct.measurement.entrance import entrance_of
from skinoct.scan import Scan
from skinoct.study.results.scan_result import ScanResult

# This much air stays in view, so that a surface which was found too deep can be seen and corrected.
SHOWN_AIR_UM = 60.0


def hidden_air(result: ScanResult, frame: int) -> Mask:
    """The pixels of a frame that lie well above its skin. One that shows no skin at all has none."""
    surface = bridged(result.frame_layers(result.automatic_layers(), frame).surface[0])
    if np.isnan(surface).all():
        surface = entrance_of(result.scan().pixels[frame], result.calibration).depths
    rows = np.arange(result.measured.shape[1])[:, None]
    return np.asarray(rows < surface - SHOWN_AIR_UM / result.calibration.working_step_um[0])


def without_air(result: ScanResult, frame: int) -> Scan:
    """The scan with that frame's hidden air as dark as its darkest pixel. Every frame of it shows that one."""
    pixels = result.scan().pixels[frame]
    blanked = np.where(hidden_air(result, frame), np.fmin.reduce(pixels, axis=None), pixels)
    return Scan.of(np.broadcast_to(blanked, result.measured.shape), result.calibration)

"""A frame's mean A-scan and each layer's fit to it, as the numbers that a plot needs."""

from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats, Layers
from skinoct.measurement.optics import as_db, frame_optics
from skinoct.scan import Scan


@dataclass(frozen=True)
class LayerFit:
    """`start` is in rows under the surface."""

    start: float
    profile: list[float]
    line: list[float]


@dataclass(frozen=True)
class MeanAScan:
    """In dB if the scan's scale is known, and otherwise in grey values."""

    frame: int
    whole: list[float]
    fits: dict[str, LayerFit]


def mean_a_scan(scan: Scan, layers: Layers, frame: int) -> MeanAScan | None:
    """None if the frame has no DEJ."""

    def levels(light: Floats) -> list[float]:
        return (as_db(light) if scan.calibration.is_absolute else light).round(2).tolist()

    optics = frame_optics(scan, layers, frame)
    if np.isfinite(whole := levels(optics.whole)).sum() < 2:
        return None
    fits = {
        layer: LayerFit(start, levels(fit.profile), levels(fit.line)) for layer, (start, fit) in optics.fits.items()
    }
    return MeanAScan(frame, whole, fits)

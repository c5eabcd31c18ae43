"""A frame or a thickness map as 8-bit pictures, for the app to colour and draw."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.display import as_grey
from skinoct.layers import Floats
from skinoct.measurement.attenuation import attenuation_map
from skinoct.scan import Scan

View = Literal["plain", "despeckled", "attenuation"]
MAP_COLUMNS = 256


def palette() -> list[list[int]]:
    """RGB for each of `_coded`'s values."""
    ramp = np.linspace(0, 255, 255).astype(np.uint8)[:, None]
    return [[24, 27, 33], *cv2.applyColorMap(ramp, cv2.COLORMAP_VIRIDIS)[:, 0, ::-1].tolist()]


def _coded(values: Floats, low: float, high: float) -> NDArray[np.uint8]:
    """1 to 255 from `low` to `high`, and 0 for NaN."""
    return np.nan_to_num(1.5 + 254 * np.clip((values - low) / (high - low or 1), 0, 1)).astype(np.uint8)


def frame_view(frame: Scan, view: View) -> tuple[NDArray[np.uint8], str]:
    """The picture, and what the top of its colour scale means if it has one."""
    if view == "attenuation":
        found = attenuation_map(frame)
        known = np.isfinite(found.values[0])
        total, weight = (cv2.blur(each, (9, 5)) for each in (np.nan_to_num(found.values[0]), known.astype(np.float32)))
        smooth = np.where(known, total / np.maximum(weight, 1e-6), np.nan)
        high = float(np.percentile(smooth[known], 95)) if known.any() else 1.0
        kind = "" if frame.calibration.focus else ", apparent"
        return _coded(smooth, 0, high), "relative" if found.unit == "relative" else f"0 to {high:.1f} /mm{kind}"
    if view == "despeckled":
        from skinoct.despeckling import despeckle

        frame = despeckle(frame, "nlm")
    return as_grey(frame.pixels[0], frame.calibration), ""


def map_view(thickness: Floats) -> dict[str, Any]:
    thickness = thickness[:, :: max(thickness.shape[1] // MAP_COLUMNS, 1)]
    low, high = np.nanpercentile(thickness, [1, 99]).tolist() if np.isfinite(thickness).any() else (0, 0)
    return {"values": _coded(thickness, low, high).tolist(), "low": low, "high": high}

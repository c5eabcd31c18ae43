"""The JSON with which the Winetraub lab's myOCT describes a TIFF."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from skinoct.calibration import Intensity
from skinoct.io.contents import Contents, stated_spacing, um_per
from skinoct.io.kinds import MYOCT_METADATA
from skinoct.values import Pixels, ValueScale


def described(path: Path, page: tifffile.TiffPage, pixels: Pixels) -> Contents | None:
    """None unless the JSON is in the Software tag, in the description, or in a file beside the frames."""
    texts = [page.software, page.description]
    if (beside := path.with_name(MYOCT_METADATA)).is_file():
        texts.append(beside.read_text(encoding="utf-8-sig"))
    if not (text := next((each for each in texts if each.lstrip().startswith("{") and '"clim"' in each), None)):
        return None
    header = json.loads(text)
    axes = header["metadata"] if isinstance(header.get("metadata"), dict) else {}
    spacing_um, scale = stated_spacing(*(_step_um(axes.get(name) or {}) for name in "zxy")), None
    if pixels.dtype == np.uint16 and np.size(header["clim"]) == 2:
        low, high = sorted(map(float, np.ravel(header["clim"])))
        step = (high - low) / 65534
        scale = ValueScale(step, low - step, no_data=0)
    # Its own pipeline writes the z axis, divided by the index, with values in dB. Other files hold whatever was saved.
    intensity: Intensity | None = "db" if scale and axes.get("z") else None
    return Contents(
        pixels,
        "myOCT TIFF",
        spacing_um,
        intensity,
        depth="tissue" if spacing_um else "as_stated",
        value_scale=scale,
    )


def _step_um(axis: dict[str, Any]) -> float:
    values, unit = np.ravel(axis.get("values", [])), str(axis.get("units")).split(" ")[0]
    return float(np.ptp(values)) / (len(values) - 1) * um_per(unit) if len(values) > 1 else math.nan

"""A scan's mean A-scan and, for a volume, its thickness from above, as SVG."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.display import data_uri
from skinoct.layers import Floats, Layers
from skinoct.report.figures.a_scan import MeanAScan
from skinoct.report.figures.svg import Axis, path_data
from skinoct.report.templating import render

LAYER_COLOURS = {"epidermis": "#1f5fa8", "dermis": "#c2571a"}
WHOLE_COLOUR, UNMEASURED_GREY = "#b3b3b3", 204
MAP_CELLS = 320
# Places in a picture of 1100 x 250.
TOP, BOTTOM = 30, 202
A_SCAN_SPAN, MAP_SPAN, KEY_SPAN = (77, 572), (660, 985), (1060, 1074)
MARGIN_SHARE = 0.05


@dataclass(frozen=True)
class Curve:
    """One with no `label` is the data behind a fit, and is drawn broad and pale."""

    path: str
    colour: str
    label: str = ""


def profiles_svg(layers: Layers, calibration: Calibration, a_scan: MeanAScan) -> str:
    volume = len(layers.surface) > 1
    return render(
        "profiles.svg",
        title=f"Mean A-scan of frame {a_scan.frame}" if volume else "Mean A-scan",
        above=_from_above(layers, calibration) if volume else None,
        **_a_scan(a_scan, calibration),
    )


def _a_scan(a_scan: MeanAScan, calibration: Calibration) -> dict[str, object]:
    lines = [(0.0, a_scan.whole, WHOLE_COLOUR, "Flattened to the surface")]
    for layer, fit in a_scan.fits.items():
        colour = LAYER_COLOURS[layer]
        lines += [
            (fit.start, fit.profile, colour, ""),
            (fit.start, fit.line, colour, f"The {layer} (pale) and its fit"),
        ]
    lines = [line for line in lines if line[1]]
    ruler, levels = calibration.ruler, np.concatenate([values for _, values, *_ in lines])
    deepest = max(start + len(values) for start, values, *_ in lines) * ruler.row
    margin = MARGIN_SHARE * (np.nanmax(levels) - np.nanmin(levels)) or 1
    unit = "dB" if calibration.is_absolute else "Grey value"
    across = Axis(0, deepest, *A_SCAN_SPAN, f"Depth under the surface ({ruler.symbol})")
    up = Axis(np.nanmin(levels) - margin, np.nanmax(levels) + margin, BOTTOM, TOP, unit)
    curves = []
    for start, values, colour, label in lines:
        depths = (start + np.arange(len(values))) * ruler.row
        curves.append(Curve(path_data(across.placed(depths), up.placed(np.array(values))), colour, label))
    return {"across": across, "up": up, "curves": curves}


def _from_above(layers: Layers, calibration: Calibration) -> dict[str, object]:
    ruler, (frames, width) = calibration.ruler, layers.surface.shape
    thickness = layers.epidermis_px[:: math.ceil(frames / MAP_CELLS), :: math.ceil(width / MAP_CELLS)] * ruler.row
    low, high = np.nanpercentile(thickness, [1, 99]) if np.isfinite(thickness).any() else (0, 1)
    high = max(high, low + ruler.row)
    return {
        "picture": _coloured((thickness - low) / (high - low)),
        "across": Axis(0, width * ruler.column, *MAP_SPAN, f"Across ({ruler.symbol})"),
        "down": Axis(-0.5, frames - 0.5, TOP, BOTTOM, "Frame", least_step=1),
        "key": Axis(low, high, BOTTOM, TOP, ruler.symbol),
        "key_picture": _coloured(np.linspace(1, 0, 256)[:, None]),
        "key_span": KEY_SPAN,
    }


def _coloured(shares: Floats) -> str:
    picture = cv2.applyColorMap((255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    picture[np.isnan(shares)] = UNMEASURED_GREY
    return data_uri(cv2.imencode(".png", picture)[1].tobytes(), "image/png")

"""A scan's mean A-scan and, for a volume, its thickness from above."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skinoct.calibration import Calibration
from skinoct.layers import Layers
from skinoct.report.figures.a_scan import MeanAScan
from skinoct.report.figures.style import as_png, styled

LAYER_COLOURS = {"epidermis": "#1f5fa8", "dermis": "#c2571a"}
MAP_COLUMNS = 320
# Places are fixed, since working out a layout would double the time.
A_SCAN_PLACE, MAP_PLACE, KEY_PLACE = (0.07, 0.19, 0.45, 0.69), (0.6, 0.19, 0.31, 0.69), (0.92, 0.19, 0.012, 0.69)


@styled
def profiles_png(layers: Layers, calibration: Calibration, a_scan: MeanAScan) -> bytes:
    figure = Figure((11, 2.5))
    volume = len(layers.surface) > 1
    _draw_a_scan(figure.add_axes(A_SCAN_PLACE), a_scan, calibration, f" of frame {a_scan.frame}" if volume else "")
    if volume:
        _draw_map(figure.add_axes(MAP_PLACE), figure.add_axes(KEY_PLACE), layers, calibration)
    return as_png(figure, 100)


def _draw_a_scan(axes: Axes, a_scan: MeanAScan, calibration: Calibration, which: str) -> None:
    ruler = calibration.ruler
    axes.plot(np.arange(len(a_scan.whole)) * ruler.row, a_scan.whole, color="0.7", label="Flattened to the surface")
    for layer, fit in a_scan.fits.items():
        depths = (fit.start + np.arange(len(fit.profile))) * ruler.row
        axes.plot(depths, fit.profile, color=LAYER_COLOURS[layer], linewidth=3, alpha=0.4)
        axes.plot(depths[: len(fit.line)], fit.line, color=LAYER_COLOURS[layer], label=f"Fit to the {layer}")
    axes.legend(frameon=False, loc="upper right")
    axes.set_title(f"Mean A-scan{which}", y=1, fontsize=10)
    axes.set(
        xlabel=f"Depth under the surface ({ruler.symbol})", ylabel="dB" if calibration.is_absolute else "Grey value"
    )


def _draw_map(axes: Axes, key: Axes, layers: Layers, calibration: Calibration) -> None:
    ruler, (frames, width) = calibration.ruler, layers.surface.shape
    thickness = layers.epidermis_px[:, :: math.ceil(width / MAP_COLUMNS)] * ruler.row
    low, high = np.nanpercentile(thickness, [1, 99]) if np.isfinite(thickness).any() else (0, 1)
    extent = 0, width * ruler.column, frames - 0.5, -0.5
    picture = axes.imshow(thickness, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="nearest")
    axes.set_title("Epidermal thickness; grey is not measured", y=1, fontsize=10)
    axes.set(xlabel=f"Across ({ruler.symbol})", ylabel="Frame", facecolor="0.8")
    axes.locator_params(axis="y", integer=True)
    axes.figure.colorbar(picture, key, label=ruler.symbol)

"""A classifier's probabilities over a frame."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from skinoct.display import as_grey
from skinoct.layers import Floats
from skinoct.report.figures.feature_labels import shortened
from skinoct.report.figures.style import as_png, styled
from skinoct.scan import Scan
from skinoct.values import Pixels

WIDTH_INCHES, DOTS_PER_INCH = 11.0, 130
# In inches, round each panel. They are fixed, since a layout engine would draw the pictures twice.
LEFT, RIGHT, ABOVE, BELOW = 0.75, 1.1, 0.35, 0.55
TALLEST_PANEL = 6.0
TINT = 0.45


@styled
def probability_picture(scan: Scan, frame: int, values: Floats, classes: Sequence[str]) -> bytes:
    """A PNG of the frame under each class's probability; of two classes, the second's."""
    shown, grey = range(len(classes) == 2, len(classes)), as_grey(scan.pixels[frame], scan.calibration)
    steps = (scan.calibration.tissue_step_um / 1000, scan.calibration.lateral_step_um / 1000)
    (depth_step, lateral_step), unit = (steps, "mm") if scan.spacing_um else ((1, 1), "pixels")
    depth, width = depth_step * grey.shape[0], lateral_step * grey.shape[1]
    across = WIDTH_INCHES - LEFT - RIGHT
    down = min(max(across * depth / width, 1), TALLEST_PANEL)
    height = len(shown) * (ABOVE + down + BELOW)
    figure = Figure((WIDTH_INCHES, height))
    for row, index in enumerate(reversed(shown)):
        bottom = row / len(shown) + BELOW / height
        axes = figure.add_axes((LEFT / WIDTH_INCHES, bottom, across / WIDTH_INCHES, down / height))
        axes.imshow(_tinted(grey, values[index]), extent=(0, width, depth, 0), interpolation="nearest")
        title = f"Frame {frame}: probability of {shortened(classes[index])}. For research, not diagnosis."
        axes.set(title=title, xlabel=f"Across ({unit})", ylabel=f"Depth ({unit})")
        figure.colorbar(_scale(), axes.inset_axes((1.015, 0, 0.015, 1)), label="Probability", alpha=TINT)
    return as_png(figure, DOTS_PER_INCH, speckled=True)


def _scale() -> ScalarMappable:
    return ScalarMappable(Normalize(0, 1), "plasma")


def _tinted(grey: Pixels, probability: Floats) -> Pixels:
    """One picture, which is quicker to draw than one over another."""
    plain = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGBA)
    tinted = cv2.addWeighted(plain, 1 - TINT, _scale().to_rgba(probability, bytes=True), TINT, 0)
    return np.where(np.isnan(probability)[..., None], plain, tinted)

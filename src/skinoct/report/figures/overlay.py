"""A frame with its boundaries, as SVG."""

import numpy as np

from skinoct.display import as_grey, jpeg_uri
from skinoct.layers import Floats, Layers
from skinoct.measurement.thickness import first_layer
from skinoct.report.figures.flow import PALETTE, over_the_b_scan
from skinoct.report.figures.svg import path_data, round_below
from skinoct.report.templating import render
from skinoct.scan import Scan
from skinoct.vessels.angiogram import Angiogram

WIDTH = 1100
# An overlay shows this much above and below the boundaries, and is never taller than it is wide.
ABOVE_UM, BELOW_UM = 200.0, 450.0
POINTS_PER_LINE = 550
PROFILE_HEIGHT = 120


def shown_frames(layers: Layers) -> dict[str, tuple[int, str]]:
    """The frame and the caption of each overlay, by its name: the least certain frame, and then the middle one."""
    # What is not a scan may be a photograph of the patient or of a form, and reports get passed on.
    if not (skin := np.flatnonzero(np.isfinite(layers.surface).any(axis=1))).size:
        return {}
    worst, middle = int(skin[first_layer(layers)[1][skin].mean(axis=1).argmin()]), int(skin[len(skin) // 2])
    frames = {"overlay": (worst, f"Frame {worst}, the least certain" if len(layers.surface) > 1 else "")}
    if middle != worst:
        frames["overlay-middle"] = middle, f"Frame {middle}, the middle"
    return frames


def overlay(scan: Scan, layers: Layers, frame: int, angiogram: Angiogram | None = None) -> str:
    """The frame with its boundaries, any vessels and scale bars, above its thickness profile."""
    depth_um, lateral_um = scan.calibration.working_step_um
    _, rows, columns = scan.pixels.shape
    layers = layers.frame(frame)
    lines = {name: depths[0] for name, depths in layers.boundaries.items()}
    top, bottom = 0, rows
    if np.isfinite(lines["surface"]).any():
        top = max(int(np.nanmin(lines["surface"]) - ABOVE_UM / depth_um), 0)
        bottom = min(int(np.nanmax(list(lines.values())) + BELOW_UM / depth_um) + 1, rows)
    height = int(np.clip(WIDTH * (bottom - top) * depth_um / (columns * lateral_um), 100, 0.5 * WIDTH))
    row_height = height / (bottom - top)

    ruler = scan.calibration.ruler
    across = round_below(columns * ruler.column / 6)
    down = round_below((bottom - top) * ruler.row / 3)
    thickness = (layers.stratum_corneum_px if layers.skin == "thick" else layers.epidermis_px)[0] * ruler.row
    tick = round_below(max(np.nanmax(thickness, initial=0), 1) / 1.5)
    ceiling = tick * (np.nanmax(thickness, initial=0) // tick + 1)
    grey = as_grey(scan.pixels[frame, top:bottom], scan.calibration)
    shown = PALETTE[over_the_b_scan(grey, angiogram, frame, top), ::-1] if angiogram else grey
    return render(
        "overlay.svg",
        width=WIDTH,
        height=height,
        picture=jpeg_uri(shown, WIDTH, height),
        paths={name: _path((depths - top) * row_height) for name, depths in lines.items()},
        unit=ruler.symbol,
        layer="stratum corneum" if layers.skin == "thick" else "epidermis",
        across=(across, across / ruler.column * WIDTH / columns),
        down=(down, down / ruler.row * row_height),
        profile=_path(PROFILE_HEIGHT * (1 - thickness / ceiling)),
        profile_height=PROFILE_HEIGHT,
        ticks=[(value, PROFILE_HEIGHT * (1 - value / ceiling)) for value in np.arange(0, ceiling + tick / 2, tick)],
    )


def _path(heights: Floats) -> str:
    at = np.arange(0, len(heights), max(len(heights) // POINTS_PER_LINE, 1))
    return path_data((at + 0.5) * WIDTH / len(heights), heights[at])

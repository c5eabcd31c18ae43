"""The figures of one scan, each an SVG document."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats, Layers
from skinoct.measurement.thickness import known_mean
from skinoct.report.templating import data_uri, render
from skinoct.scan import Pixels, Scan

WIDTH = 1100
# An overlay shows this much above and below the boundaries, and is never taller than it is wide.
ABOVE_UM, BELOW_UM = 200.0, 450.0
POINTS_PER_LINE = 550
JPEG_QUALITY = 80
PROFILE_HEIGHT = 120
MAP_SIZE = 320


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str


def scan_figures(scan: Scan, layers: Layers) -> list[Figure]:
    """An overlay with its thickness profile; for a volume, of the worst and the middle frame, and a thickness map."""
    # What is not a scan may be a photograph of the patient or of a form, and reports get passed on.
    if np.isnan(layers.surface).all():
        return []
    frames = len(scan.pixels)
    if frames == 1:
        return [Figure("overlay", "", overlay(scan, layers, 0))]
    worst, middle = int(layers.confidence["dej"].mean(axis=1).argmin()), frames // 2
    figures = [Figure("overlay", f"Frame {worst}, the least certain", overlay(scan, layers, worst))]
    if middle != worst:
        figures.append(Figure("overlay-middle", f"Frame {middle}, the middle", overlay(scan, layers, middle)))
    if np.isfinite(layers.dej - layers.surface).any():
        figures.append(Figure("map", "Epidermal thickness; grey is not measured", thickness_map(scan, layers)))
    return figures


def overlay(scan: Scan, layers: Layers, frame: int) -> str:
    """The frame with its boundaries and scale bars, above its thickness profile."""
    depth_um, lateral_um = scan.calibration.working_step_um
    _, rows, columns = scan.pixels.shape
    lines = {name: depths[frame] for name, depths in layers.boundaries.items()}
    top, bottom = 0, rows
    if np.isfinite(lines["surface"]).any():
        top = max(int(np.nanmin(lines["surface"]) - ABOVE_UM / depth_um), 0)
        bottom = min(int(np.nanmax(list(lines.values())) + BELOW_UM / depth_um) + 1, rows)
    height = int(np.clip(WIDTH * (bottom - top) * depth_um / (columns * lateral_um), 100, 0.5 * WIDTH))
    row_height = height / (bottom - top)

    unit, depth_step, lateral_step = _units(scan)
    across = _round_below(columns * lateral_step / 6)
    down = _round_below((bottom - top) * depth_step / 3)
    thickness = (lines["dej"] - lines["surface"]) * depth_step
    tick = _round_below(max(np.nanmax(thickness, initial=0), 1) / 1.5)
    ceiling = tick * (np.nanmax(thickness, initial=0) // tick + 1)
    return render(
        "overlay.svg",
        width=WIDTH,
        height=height,
        picture=_encoded(_grey(scan.pixels[frame, top:bottom], height), "jpeg"),
        paths={name: _path((depths - top) * row_height) for name, depths in lines.items()},
        unit=unit,
        across=(across, across / lateral_step * WIDTH / columns),
        down=(down, down / depth_step * row_height),
        profile=_path(PROFILE_HEIGHT * (1 - thickness / ceiling)),
        profile_height=PROFILE_HEIGHT,
        ticks=[(value, PROFILE_HEIGHT * (1 - value / ceiling)) for value in np.arange(0, ceiling + tick / 2, tick)],
    )


def thickness_map(scan: Scan, layers: Layers) -> str:
    """Epidermal thickness seen from above, beside each frame's mean."""
    unit, depth_step, lateral_step = _units(scan)
    thickness = (layers.dej - layers.surface) * depth_step
    frames, columns = thickness.shape
    low, high = np.nanpercentile(thickness, [1, 99])
    low, high = math.floor(low), math.floor(high) + 1
    shown = thickness[:: max(frames // MAP_SIZE, 1), :: max(columns // MAP_SIZE, 1)]
    colours = _viridis((np.nan_to_num(shown) - low) / (high - low))
    colours[np.isnan(shown)] = 200
    aspect = frames * scan.calibration.frame_step_um / (columns * lateral_step)
    means = known_mean(thickness)
    ceiling = 1.2 * np.nanmax(means) or 1
    across = _round_below(columns * lateral_step / 4)
    return render(
        "map.svg",
        size=MAP_SIZE,
        height=round(MAP_SIZE * (1 if math.isnan(aspect) else np.clip(aspect, 0.3, 1))),
        picture=_encoded(colours, "png"),
        legend=_encoded(_viridis(np.linspace(1, 0, 64)[:, None]), "png"),
        limits=(low, high),
        unit=unit,
        across=(across, across / lateral_step * MAP_SIZE / columns),
        frames=frames,
        means=_path(100 * (1 - means / ceiling), width=500),
        ceiling=ceiling,
    )


def _units(scan: Scan) -> tuple[str, float, float]:
    steps = scan.calibration
    return ("µm", steps.tissue_step_um, steps.lateral_step_um) if scan.spacing_um else ("px", 1.0, 1.0)


def _round_below(value: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `value`.

    Examples
    --------
    >>> _round_below(990.0), _round_below(20.0)
    (500.0, 20.0)
    """
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(factor for factor in (1, 2, 5) if factor * power <= value * (1 + 1e-9))


def _path(heights: Floats, width: int = WIDTH) -> str:
    """SVG path data that lifts the pen over NaN."""
    commands, pen_down = [], False
    for index in range(0, len(heights), max(len(heights) // POINTS_PER_LINE, 1)):
        known = math.isfinite(heights[index])
        if known:
            commands.append(
                f"{'L' if pen_down else 'M'}{(index + 0.5) * width / len(heights):.1f} {heights[index]:.1f}"
            )
        pen_down = known
    return "".join(commands)


def _grey(pixels: Pixels, height: int) -> NDArray[np.uint8]:
    values = pixels.astype(np.float32)
    finite = values[::2, ::4][np.isfinite(values[::2, ::4])]
    low, high = np.percentile(finite, [1, 99.5]) if finite.size else (0, 1)
    scaled = np.nan_to_num(np.clip((values - float(low)) / float(high - low or 1), 0, 1))
    return np.asarray(255 * cv2.resize(scaled, (WIDTH, height), interpolation=cv2.INTER_AREA), np.uint8)


def _viridis(fraction: Floats) -> NDArray[np.uint8]:
    return np.asarray(cv2.applyColorMap((255 * np.clip(fraction, 0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS))


def _encoded(picture: NDArray[np.uint8], kind: str) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if kind == "jpeg" else []
    return data_uri(cv2.imencode(f".{kind}", picture, options)[1].tobytes(), f"image/{kind}")

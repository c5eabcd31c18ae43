"""The figures of one scan, each an SVG document."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats, Layers
from skinoct.measurement.attenuation_fit import attenuation_name
from skinoct.measurement.intensity import as_floats, as_logarithmic, is_absolute
from skinoct.measurement.optics import frame_optics
from skinoct.measurement.thickness import known_mean
from skinoct.report.templating import data_uri, render
from skinoct.scan import Calibration, Pixels, Scan

WIDTH = 1100
# An overlay shows this much above and below the boundaries, and is never taller than it is wide.
ABOVE_UM, BELOW_UM = 200.0, 450.0
POINTS_PER_LINE = 550
JPEG_QUALITY = 80
PROFILE_HEIGHT = 120
MAP_SIZE = 320
A_SCAN_SIZE = (620, 130)


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str


def scan_figures(scan: Scan, layers: Layers) -> list[Figure]:
    """An overlay with its thickness profile; the mean A-scan; and for a volume, a second frame and a map."""
    # What is not a scan may be a photograph of the patient or of a form, and reports get passed on.
    if np.isnan(layers.surface).all():
        return []
    volume, skin = len(scan.pixels) > 1, np.flatnonzero(np.isfinite(layers.surface).any(axis=1))
    worst, middle = int(skin[layers.confidence["dej"][skin].mean(axis=1).argmin()]), int(skin[len(skin) // 2])
    figures = [Figure("overlay", f"Frame {worst}, the least certain" * volume, overlay(scan, layers, worst))]
    if middle != worst:
        figures.append(Figure("overlay-middle", f"Frame {middle}, the middle", overlay(scan, layers, middle)))
    if volume and np.isfinite(layers.dej - layers.surface).any():
        figures.append(Figure("map", "Epidermal thickness; grey is not measured", thickness_map(scan, layers)))
    if svg := mean_a_scan(scan, layers, middle):
        figures.append(Figure("a-scan", f"Mean A-scan{f' of frame {middle}' * volume}, with each layer's fit", svg))
    return figures


def mean_a_scan(scan: Scan, layers: Layers, frame: int) -> str:
    """Empty if the frame has no DEJ."""
    optics, absolute = frame_optics(scan, layers, frame), is_absolute(scan.calibration)

    def level(light: Floats) -> Floats:
        return 10 * np.log10(np.where(light > 0, light, np.nan)) if absolute else light

    whole = level(optics.whole)
    if np.isfinite(whole).sum() < 2:
        return ""
    (width, height), (unit, step, _) = A_SCAN_SIZE, _units(scan)
    low, high = np.nanmin(whole), np.nanmax(whole) + 1e-6
    low -= 0.1 * (high - low)

    def path(light: Floats, start: float = 0) -> str:
        placed = np.r_[np.full(int(np.nan_to_num(start)), np.nan), level(light), np.full(len(whole), np.nan)]
        return _path(height * np.clip((high - placed[: len(whole)]) / (high - low), 0, 1), width)

    tick = _round_below(len(whole) * step / 3)
    quantity, per = attenuation_name(scan.calibration).replace("_", " ").split(" per ")
    return render(
        "a_scan.svg",
        width=width,
        height=height,
        whole=path(optics.whole),
        fits=[
            {"layer": layer, "value": fit.value, "profile": path(fit.profile, start), "line": path(fit.line, start)}
            for layer, (start, fit) in optics.fits.items()
        ],
        ticks=[(value, value / step * width / len(whole)) for value in np.arange(0, len(whole) * step, tick)],
        low=low,
        high=high,
        level_unit="dB" if absolute else "grey",
        unit=unit,
        quantity=quantity,
        per=f"/{per}",
    )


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
    grey = as_grey(scan.pixels[frame, top:bottom], scan.calibration)
    return render(
        "overlay.svg",
        width=WIDTH,
        height=height,
        picture=_encoded(cv2.resize(grey, (WIDTH, height), interpolation=cv2.INTER_AREA), "jpeg"),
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
    colours = viridis((np.nan_to_num(shown) - low) / (high - low))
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
        legend=_encoded(viridis(np.linspace(1, 0, 64)[:, None]), "png"),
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
    at = np.arange(0, len(heights), max(len(heights) // POINTS_PER_LINE, 1))
    known = np.isfinite(heights[at])
    pens = np.where(np.r_[False, known[:-1]], "L", "M")[known].tolist()
    across, down = ((at[known] + 0.5) * width / len(heights)).tolist(), heights[at][known].tolist()
    return "".join(map("%s%.1f %.1f".__mod__, zip(pens, across, down, strict=True)))


def as_grey(pixels: Pixels, calibration: Calibration) -> NDArray[np.uint8]:
    """For display: logarithmic, from near the darkest to near the brightest."""
    values = as_logarithmic(as_floats(pixels, calibration), calibration)
    sample = values[:: max(len(values) // 100, 1), :: max(values.shape[1] // 150, 1)]
    low, high = np.percentile(sample[sample == sample], [1, 99.5]).tolist() if (sample == sample).any() else (0, 1)
    scale = 255 / (high - low or 1)
    return np.asarray(cv2.convertScaleAbs(np.fmax(values, low), alpha=scale, beta=-low * scale))


def viridis(fraction: Floats) -> NDArray[np.uint8]:
    return np.asarray(cv2.applyColorMap((255 * np.clip(fraction, 0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS))


def _encoded(picture: Pixels, kind: str) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if kind == "jpeg" else []
    return data_uri(cv2.imencode(f".{kind}", picture, options)[1].tobytes(), f"image/{kind}")

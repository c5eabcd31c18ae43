"""The depth-resolved attenuation map (Vermeer et al., Biomedical Optics Express 2014)."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct import cores
from skinoct.calibration import Intensity
from skinoct.layers import Floats
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_light, levels_of
from skinoct.scan import Scan, check_scan
from skinoct.values import Pixels

# Display grey is a logarithm over an unknown range. Taking it as this many dB makes a map that is relative only.
ASSUMED_RANGE_DB = 55.0
# A grey frame's noise floor is the level of the darkest stretches of this many pixels along a row.
FLOOR_COLUMNS, FLOOR_PERCENTILE = 256, 10
# Signal is told from noise in means over this many (columns, rows); it ends where it falls to this many noise floors.
SMOOTHING, LEAST_SIGNAL = (31, 15), 1.0
# The decay beyond the end of the signal is extrapolated from this share of the rows above it.
TAIL_SHARE = 0.4
# A value is masked where more than this share of the light below it is extrapolated.
MOST_EXTRAPOLATED = 0.5


@dataclass(frozen=True)
class AttenuationMap:
    """`values` is (frames, depth, width), NaN where it is not valid. `unit` is "1/mm", or "relative"."""

    values: Floats
    unit: str


def attenuation_map(scan: Scan) -> AttenuationMap:
    """Each pixel's attenuation coefficient, supposing that a fixed share of the light it removes is scattered back.

    Parameters
    ----------
    scan : Scan
        The map is in 1/mm only when its spacing and its intensity scale are known. Unless its focus is given too, it
        is an apparent attenuation.

    Returns
    -------
    AttenuationMap
        With `values` as (frames, depth, width), NaN where they are not valid, and their `unit`.

    References
    ----------
    Vermeer et al., Biomedical Optics Express 5, 322 (2014).

    Examples
    --------
    >>> skinoct.attenuation_map(skinoct.simulate(1, scanner=skinoct.Scanner(intensity="db")).scan).unit
    '1/mm'
    """
    check_scan(scan)
    calibration = scan.calibration
    absolute = calibration.is_absolute and scan.spacing_um is not None
    depths_um = (np.arange(scan.pixels.shape[1])[:, None] + 0.5) * calibration.working_step_um[0]
    gain = calibration.focus.gain(depths_um) if calibration.focus and absolute else 1.0
    values = np.empty(scan.pixels.shape, np.float32)

    def fill(frame: int) -> None:
        stored = as_floats(scan.pixels[frame], calibration)
        if calibration.is_absolute:
            levels = levels_of(scan.pixels[frame], calibration)
            light, noise = np.nan_to_num(as_light(stored, calibration)), (levels.floor, levels.noise * levels.found)
            values[frame] = attenuation_per_row(light, gain=gain, noise=noise)
        else:
            values[frame] = attenuation_per_row(linear_intensity(stored, None))

    list(cores.in_order(fill, range(len(values))))
    values *= 1000 / calibration.tissue_step_um if absolute else 1
    return AttenuationMap(values, "1/mm" if absolute else "relative")


def linear_intensity(frame: Pixels, scale: Intensity | None) -> Floats:
    """In proportion to the light's intensity. Pixels with no data are 0."""
    values, known = frame.astype(np.float32), np.isfinite(frame)
    if scale != "linear" and known.any():
        low, high, _, _ = cv2.minMaxLoc(values, known.view(np.uint8))
        db_per_value = 1 if scale == "db" else ASSUMED_RANGE_DB / max(high - low, 1e-30)
        values = np.exp(np.minimum(values - high, 0) * np.float32(db_per_value * NEPERS_PER_DB))
    values[~known] = 0
    return values


def _darkest_stretches(intensity: Floats) -> float:
    stretches = cv2.blur(intensity, (min(FLOOR_COLUMNS, intensity.shape[1]), 3))[:, ::8]
    return float(np.percentile(stretches[stretches > 0], FLOOR_PERCENTILE)) if stretches.max() > 0 else 0.0


def attenuation_per_row(
    intensity: Floats, mask: bool = True, gain: Floats | float = 1.0, noise: tuple[float, float] | None = None
) -> Floats:
    """µ times the depth step, from µ = ln(1 + I / the sum of I below) / 2Δ, with the noise floor taken off.

    The sum stops where the signal does and is completed by extrapolating its decay: cut short, it would make µ soar
    towards the bottom. With `mask`, the air, the noise, and pixels that lean on that extrapolation are NaN.
    `noise` is the floor and the noise's size. Without it, the frame's darkest stretches stand for both.
    """
    rows, width = intensity.shape
    floor, size = noise or (_darkest_stretches(intensity),) * 2
    signal = intensity.astype(np.float32) - floor
    smooth = cv2.blur(signal, SMOOTHING)
    depth, columns = np.arange(rows)[:, None], np.arange(width)
    start = smooth.argmax(axis=0)
    lost = (smooth <= LEAST_SIGNAL * size) & (depth > start)
    end = np.where(lost.any(axis=0), lost.argmax(axis=0), rows)

    signal /= gain
    totals = np.zeros((rows + 1, width))
    np.cumsum(cv2.blur(signal, (SMOOTHING[0], 1)), axis=0, dtype=float, out=totals[1:])
    half = np.maximum((TAIL_SHARE / 2 * (end - start)).astype(int), 1)
    upper, lower = np.diff([totals[np.maximum(end - k * half, 0), columns] for k in (2, 1, 0)], axis=0)
    ratio = np.clip(lower / np.maximum(upper, 1e-30), 0, 0.98)
    tail = (np.maximum(lower, 0) * ratio / (1 - ratio)).astype(np.float32)

    kept = np.where(depth < end, signal, 0)
    below = kept[::-1].cumsum(axis=0)[::-1] - kept + tail
    per_row = 0.5 * np.log1p(np.maximum(kept / np.maximum(below, 1e-20), -0.5))
    valid = (depth < end) & (smooth > LEAST_SIGNAL * size) & (tail < MOST_EXTRAPOLATED * below)
    return np.where(valid | (not mask), per_row, np.nan)

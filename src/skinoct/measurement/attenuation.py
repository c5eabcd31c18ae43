"""The depth-resolved attenuation map (Vermeer et al., Biomedical Optics Express 2014)."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct import cores
from skinoct.calibration import Calibration, Intensity
from skinoct.compiled import compiled
from skinoct.layers import Depths, Floats
from skinoct.measurement.entrance import entrance_of
from skinoct.measurement.intensity import NEPERS_PER_DB, as_floats, as_light, block_means, levels_of
from skinoct.scan import Scan, check_scan
from skinoct.values import Pixels

# Display grey is a logarithm over an unknown range. Taking it as this many dB makes a map that is relative only.
ASSUMED_RANGE_DB = 55.0
# A grey frame's noise floor is the level of the darkest stretches of this many pixels along a row.
FLOOR_COLUMNS, FLOOR_PERCENTILE = 256, 10
# Signal is told from noise in blocks of this many columns, each averaged with its neighbours over (blocks, rows).
BLOCK_COLUMNS, SMOOTHING = 8, (5, 15)
# A row of signal makes up for this many of noise above it. So a dark layer or a vessel does not end the signal, and a
# ghost or a caption far below does not prolong it.
GAP_RATIO = 3
# The decay beyond the end of the signal is extrapolated from this share of the rows above it, in this many blocks.
TAIL_SHARE, TAIL_BLOCKS = 0.4, 9
# Where no decay can be seen, the light is taken to fall by this much in a row, which leaves the column masked.
LEAST_FALL = 1e-5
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
        With `values` as (frames, depth, width), and their `unit`. The air, the noise under the tissue, and what lies
        too near the end of the signal to be known are NaN.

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
    absolute = is_in_per_mm(calibration)
    depths_um = (np.arange(scan.pixels.shape[1])[:, None] + 0.5) * calibration.working_step_um[0]
    gain = calibration.focus.gain(depths_um) if calibration.focus and absolute else 1.0
    values = np.empty(scan.pixels.shape, np.float32)

    def fill(frame: int) -> None:
        stored, top = as_floats(scan.pixels[frame], calibration), entrance_of(scan.pixels[frame], calibration).depths
        if not calibration.is_absolute:
            values[frame] = attenuation_per_row(linear_intensity(stored, None), top=top)
            return
        levels, light = levels_of(scan.pixels[frame], calibration), np.nan_to_num(as_light(stored, calibration))
        noise: tuple[float, float] | None = levels.floor, levels.noise
        if not levels.found:
            # A frame shows its noise somewhere, unless it is all tissue or its air is blank.
            shows_noise = np.isfinite(top).all() and light[: int(top.min()) // 2].any()
            noise = None if shows_noise else (0.0, 0.0)
        values[frame] = attenuation_per_row(light, True, gain, noise, top)

    list(cores.in_order(fill, range(len(values))))
    values *= 1000 / calibration.tissue_step_um if absolute else 1
    return AttenuationMap(values, "1/mm" if absolute else "relative")


def is_in_per_mm(calibration: Calibration) -> bool:
    return calibration.is_absolute and calibration.spacing_um is not None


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
    intensity: Floats,
    mask: bool = True,
    gain: Floats | float = 1.0,
    noise: tuple[float, float] | None = None,
    top: Depths | None = None,
) -> Floats:
    """µ times the depth step, from µ = ln(1 + I / the sum of I below) / 2Δ, with the noise floor taken off.

    The sum stops where the signal does and is completed by extrapolating its decay: cut short, it would make µ soar
    towards the bottom. With `mask`, what lies over `top`, the noise, and pixels that lean on that extrapolation are
    NaN. `noise` is the floor and the noise's size. Without it, the frame's darkest stretches stand for both.
    """
    rows, width = intensity.shape
    floor, size = noise or (_darkest_stretches(intensity),) * 2
    signal = intensity.astype(np.float32, order="C") - np.float32(floor)
    blocks = block_means(signal, rows, max(width // BLOCK_COLUMNS, 1))
    smooth = cv2.blur(blocks, SMOOTHING)
    start = smooth.argmax(axis=0) if top is None or np.isnan(top).any() else _stretched(top, blocks.shape[1])
    end = _end_of_signal(smooth > size, start)
    tail = _tail(blocks / gain, start, end, size / np.broadcast_to(gain, (rows, 1))[:, 0])

    # With no entrance known, only the lack of signal tells the air.
    first = _stretched((smooth > size).argmax(axis=0), width)
    limits = np.array([first if top is None else np.fmax(first, top), _stretched(end, width), _stretched(tail, width)])
    signal /= gain
    _over_the_light_below(signal, limits.astype(float), mask)
    return 0.5 * np.log1p(signal)


@compiled()
def _over_the_light_below(signal: Floats, limits: Floats, mask: bool) -> None:
    """Divide each pixel by the sum under it. `limits` is each column's first row of tissue, its end and its tail."""
    first, end, tail = limits[0], limits[1], limits[2]
    below = tail.copy()
    for row in range(len(signal) - 1, -1, -1):
        for column in range(len(below)):
            own = signal[row, column] if row < end[column] else 0.0
            known = (first[column] <= row) & (row < end[column]) & (tail[column] < MOST_EXTRAPOLATED * below[column])
            signal[row, column] = max(own / max(below[column], 1e-20), -0.5) if known or not mask else np.nan
            below[column] += own


def _stretched(line: Floats, length: int) -> Floats:
    """At another number of columns over the same width."""
    return cv2.resize(line[None].astype(np.float32), (length, 1))[0]


def _end_of_signal(is_signal: Floats, start: Depths) -> Floats:
    """For each block, the row that best parts signal above from noise below."""
    votes = np.where(is_signal, GAP_RATIO, -1) * (np.arange(len(is_signal))[:, None] >= start)
    return votes.cumsum(axis=0).argmax(axis=0) + 1


def _tail(signal: Floats, start: Depths, end: Floats, noise: Floats) -> Floats:
    """The light under `end` in each block, if it goes on falling as it does above. `noise` is its size in each row."""
    rows, count = signal.shape
    totals = np.zeros((rows + 1, count))
    np.cumsum(cv2.blur(signal, (TAIL_BLOCKS, 1)), axis=0, dtype=float, out=totals[1:])
    half = np.maximum((TAIL_SHARE / 2 * (end - start)).astype(int), 1)
    upper, lower = np.diff([totals[np.maximum(end - k * half, 0), np.arange(count)] for k in (2, 1, 0)], axis=0)
    upper, lower = np.maximum(upper, 1e-30), np.maximum(lower, 1e-30)
    tail = lower / np.expm1(np.maximum(np.log(upper / lower), LEAST_FALL * half))
    # A bright line near the end can hide the decay. But a signal that has sunk into the noise is no brighter than
    # that, and does not go on for longer than it has lasted.
    sunk = np.where(end < rows - SMOOTHING[1], noise[end - 1] * np.maximum(end - start, 1), np.inf)
    return np.minimum(tail, np.where(sunk > 0, sunk, np.inf))

"""From stored pixel values to light, and the noise under it."""

import math

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.scan import Calibration, Pixels

NEPERS_PER_DB = math.log(10) / 10
# The noise is sought among this many (bands, sectors) of a frame, each the mean of this many (rows, columns) sampled.
CELLS, CELL_SAMPLES = (32, 4), (3, 32)
# Such means of pure noise scatter by a tenth, so nearly all lie within this factor of the least.
NOISE_SPREAD = 1.6
# With no air in the frame, its bottom is noise if it is this much dimmer than the skin, and has stopped fading.
LEAST_FALL, STILL_FADING = 10.0, 1.15


def is_absolute(calibration: Calibration) -> bool:
    """Whether the values can be turned into intensity."""
    return calibration.intensity in ("db", "linear")


def as_floats(pixels: Pixels, calibration: Calibration) -> Floats:
    """A contiguous copy in dB, intensity or grey, whichever the scan holds. No data is NaN."""
    values = pixels.astype(np.float32, order="C")
    if calibration.db_scale or calibration.intensity == "linear":
        values[values <= 0] = np.nan
    if calibration.db_scale:
        values *= calibration.db_scale[0]
        values += calibration.db_scale[1]
    if pixels.dtype.kind == "f":
        values[np.isinf(values)] = np.nan
    return values


def as_light(values: Floats, calibration: Calibration) -> Floats:
    """Intensity where the scale is known, and otherwise grey values as they are."""
    # Squares of float32 intensities must not overflow, which they would past 190 dB.
    return np.exp(np.clip(values, -180, 180) * np.float32(NEPERS_PER_DB)) if calibration.intensity == "db" else values


def as_logarithmic(values: Floats, calibration: Calibration) -> Floats:
    """dB where the scale is known, and otherwise grey values as they are."""
    return np.log(values) / np.float32(NEPERS_PER_DB) if calibration.intensity == "linear" else values


def darkest_and_brightest(frame: Pixels, calibration: Calibration) -> tuple[float, float, bool]:
    """Levels of light, and whether the darkest is the noise floor: the air, or a depth that no signal reaches."""
    steps = [max(size // (cells * each), 1) for size, cells, each in zip(frame.shape, CELLS, CELL_SAMPLES, strict=True)]
    sample = as_light(as_floats(frame[:: steps[0], :: steps[1]], calibration), calibration)
    cells = cv2.resize(sample, tuple(map(min, CELLS, sample.shape))[::-1], interpolation=cv2.INTER_AREA)
    bands = np.fmin.reduce(cells, axis=1)
    bands = bands[bands == bands]
    if not bands.size:
        return math.nan, math.nan, False
    least, most = float(bands.min()), float(np.fmax.reduce(cells, axis=None))
    if not is_absolute(calibration):
        return least, most, True
    in_air = bands[: len(bands) // 2 + 1].min() <= NOISE_SPREAD * least and bands[0] < 0.5 * most
    level = len(bands) > 8 and bands[-8:-4].sum() < STILL_FADING * bands[-4:].sum() and most > LEAST_FALL * least
    # The air is best: the dark cells further down may still hold a little signal.
    dark = cells <= NOISE_SPREAD * least
    air = dark & (np.cumsum(cells > NOISE_SPREAD * least, axis=0) == 0)
    noise = cells[air] if air.sum() >= CELLS[1] else cells[dark][-4 * CELLS[1] :]
    return float(noise.sum()) / noise.size, most, bool(in_air or level)

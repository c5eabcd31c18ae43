"""From a scan's values to light, and the noise under it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.layers import Floats
from skinoct.values import Pixels

NEPERS_PER_DB = math.log(10) / 10
# Sums of float32 intensities must not overflow.
MOST_DB = 300
# The noise is sought among this many (bands, sectors) of a frame, each the mean of this many (rows, columns) sampled.
CELLS, CELL_SAMPLES = (32, 4), (3, 32)
# Such means of pure noise scatter by a tenth, so nearly all lie within this factor of the least.
NOISE_SPREAD = 1.6
# With no air in the frame, its bottom is noise if it is this much dimmer than the skin, and has stopped fading.
LEAST_FALL, STILL_FADING = 10.0, 1.15
# Noise that is rounded or clipped seldom has this many samples in a row at its lowest value.
PADDING_SAMPLES = 9


def as_floats(pixels: Pixels, calibration: Calibration) -> Floats:
    """A contiguous copy in dB, intensity or grey, whichever the scan holds. No data is NaN."""
    values = pixels.astype(np.float32, order="C")
    if calibration.intensity == "linear" and pixels.dtype.kind in "iu":
        values[values == 0] = 0.25  # the mean of what rounds to 0
    if pixels.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return values


def as_light(values: Floats, calibration: Calibration) -> Floats:
    """Intensity where the scale is known, and otherwise grey values as they are."""
    if calibration.intensity != "db":
        return values
    # OpenCV's exp is four times as fast as NumPy's, but may lose a NaN. Adding 0 times the input puts it back.
    nepers = np.clip(values, -MOST_DB, MOST_DB) * np.float32(NEPERS_PER_DB)
    return np.asarray(cv2.scaleAdd(nepers, 0, cv2.exp(nepers)))


def as_logarithmic(values: Floats, calibration: Calibration) -> Floats:
    """dB where the scale is known, and otherwise grey values as they are. An intensity of 0 or less is NaN."""
    if calibration.intensity != "linear":
        return values
    return np.log(np.where(values > 0, values, np.nan)) / np.float32(NEPERS_PER_DB)


def block_means(values: Floats, rows: int, columns: int) -> Floats:
    """`values` averaged down to this size. A block is NaN if over half of it is."""
    means = np.asarray(cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA))
    if not np.isnan(means).any():
        return means
    known = values == values
    total, share = (block_means(each, rows, columns) for each in (np.where(known, values, 0), known.astype(np.float32)))
    return total / np.where(share >= 0.5, share, np.nan)


@dataclass(frozen=True)
class Levels:
    """Of a frame's light. `noise` is the darkest level, or its scatter if a background was subtracted from it.

    `floor` is what must be taken off the signal: 0 unless the frame shows air, or a depth that no signal reaches.
    """

    noise: float
    brightest: float
    floor: float = 0.0
    found: bool = False


def levels_of(frame: Pixels, calibration: Calibration) -> Levels:
    steps = [max(size // (cells * each), 1) for size, cells, each in zip(frame.shape, CELLS, CELL_SAMPLES, strict=True)]
    sample = as_light(as_floats(frame[:: steps[0], :: steps[1]], calibration), calibration)
    if not calibration.is_absolute:
        cells = _cells(sample)
        return Levels(float(np.fmin.reduce(cells, axis=None)), float(np.fmax.reduce(cells, axis=None)))
    # A stretch at the very lowest value is padding if there is noise elsewhere, and otherwise is itself the floor.
    lowest = sample == np.fmin.reduce(sample, axis=None)
    if lowest.sum() < sample.size / 100:
        return _noise_in(sample)
    even = cv2.morphologyEx(lowest.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, PADDING_SAMPLES), np.uint8))
    unpadded, whole = _noise_in(np.where(even, np.nan, sample)), _noise_in(sample)
    return unpadded if unpadded.found or not whole.noise > 0 else whole


def _cells(sample: Floats) -> Floats:
    return block_means(sample, min(CELLS[0], len(sample)), min(CELLS[1], sample.shape[1]))


def _noise_in(sample: Floats) -> Levels:
    cells = _cells(sample)
    # The mean size of the values is their mean, unless some are negative.
    sizes = _cells(np.abs(sample)) if np.fmin.reduce(sample, axis=None) < 0 else cells
    bands = np.fmin.reduce(sizes, axis=1)
    if not (bands := bands[bands == bands]).size:
        return Levels(math.nan, math.nan)
    least, most = float(bands.min()), float(np.fmax.reduce(cells, axis=None))
    in_air = bands[: len(bands) // 2 + 1].min() <= NOISE_SPREAD * least and bands[0] < 0.5 * most
    level = len(bands) > 8 and bands[-8:-4].sum() < STILL_FADING * bands[-4:].sum() and most > LEAST_FALL * least
    # The air is best: the dark cells further down may still hold a little signal.
    dark = sizes <= NOISE_SPREAD * least
    air = dark & (np.cumsum(sizes > NOISE_SPREAD * least, axis=0) == 0)
    used = np.flatnonzero(air) if air.sum() >= CELLS[1] else np.flatnonzero(dark)[-4 * CELLS[1] :]
    noise, floor = (float(each.take(used).sum()) / len(used) for each in (sizes, cells))
    return Levels(noise, most, floor, True) if in_air or level else Levels(noise, most)

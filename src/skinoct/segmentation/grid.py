"""Bring a frame to the model's working grid and grey scale, whatever the scanner."""

import math

import cv2
import numpy as np

from skinoct.calibration import Calibration, Intensity
from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.values import Pixels

# Optical path per row and distance per column. Layers are thin and wide, so columns are binned to calm the speckle.
WORKING_STEP_UM = (4.4, 17.6)
# The surface is first sought on a grid this many times coarser each way.
COARSE = 2
# What the networks' strides need the working grid's rows and columns to be multiples of.
ROW_MULTIPLE, COLUMN_MULTIPLE = 64, 32

# So many at a time stay in the processor's cache.
CACHED_VALUES = 100_000
FLOOR_PERCENTILE = 10
# Enough A-scans to tell a linear scale from a logarithmic one, and the depth of tissue that is sure to be bright.
SAMPLED_COLUMNS = 32
BRIGHT_TISSUE_UM = 300.0
# The brightest pixels over the typical bright one is 1.3 to 2.5 on logarithmic scans, and 5 to 1000 on linear ones.
LINEAR_PEAK_RATIO = 4.0


def working_image(frame: Pixels, step_um: tuple[float, float], intensity: Intensity | None) -> Floats:
    """`frame` on the working grid and a logarithmic scale, with the noise floor at 0 and the surface near 1.

    Pixels that are not finite count as no data. A frame with no contrast gives zeros.
    """
    image = _on_log_scale(frame, step_um, intensity)
    (rows, columns), width = working_shape(frame.shape, step_um), frame.shape[1]
    if columns < width:  # OpenCV takes four times as long over a ratio that is not whole.
        image = summed_across(image, np.linspace(0, width, columns + 1, dtype=np.float32)) * (columns / width)
    return normalised(resized(image, rows, columns))


def unit_image(frame: Pixels, calibration: Calibration, grid_um: tuple[float, float]) -> Floats:
    """`frame` on a grid of `grid_um` and a logarithmic scale from 0 to 1, as the published methods take it."""
    step_um = calibration.working_step_um
    rows, columns = (max(round(n * step / um), 1) for n, step, um in zip(frame.shape, step_um, grid_um, strict=True))
    image = resized(_on_log_scale(frame, step_um, calibration.intensity), rows, columns)
    # Percentiles, because one glint or one dead pixel would otherwise set the scale.
    low, high = (_percentile(image[::2, ::7], percent) for percent in (2, 99.9))
    return np.clip((image - low) / max(high - low, 1e-30), 0, 1)


def _on_log_scale(frame: Pixels, step_um: tuple[float, float], intensity: Intensity | None) -> Floats:
    image = frame.astype(np.float32)
    if frame.dtype.kind == "f" and not (finite := np.isfinite(image)).all():
        image[~finite] = image[finite].min() if finite.any() else 0
    if intensity == "linear" or (intensity is None and _looks_linear(image, step_um[0])):
        image = _logarithm(image)
    return image


def working_shape(shape: tuple[int, ...], step_um: tuple[float, float]) -> tuple[int, int]:
    """The columns are stretched a little to a number that the networks take, so that neither side is padded."""
    rows, columns = (size * step / grid for size, step, grid in zip(shape, step_um, WORKING_STEP_UM, strict=True))
    return max(round(rows), 1), max(round(columns / COLUMN_MULTIPLE), 1) * COLUMN_MULTIPLE


def resized(image: Floats, rows: int, columns: int) -> Floats:
    """Average where an axis shrinks and interpolate where it grows; OpenCV does one or the other in a call."""
    for axis, shape in ((1, (len(image), columns)), (0, (rows, columns))):
        if shape != image.shape:
            method = cv2.INTER_AREA if shape[axis] < image.shape[axis] else cv2.INTER_LINEAR
            image = np.asarray(cv2.resize(image, shape[::-1], interpolation=method))
    return image


def summed_across(values: Floats, edges: Floats) -> Floats:
    """The sums of the columns between successive `edges`, in float32. One that is cut counts in proportion.

    Examples
    --------
    >>> summed_across(np.float32([[2, 4, 8]]), np.float32([0, 1.5, 3]))
    array([[ 4., 10.]], dtype=float32)
    """
    sums, rows = np.empty((len(values), len(edges) - 1), np.float32), max(CACHED_VALUES // values.shape[1], 16)
    for top in range(0, len(values), rows):
        cv2.transpose(_summed_down(cv2.transpose(values[top : top + rows]), edges), sums[top : top + rows])
    return sums


@compiled("fast")
def _summed_down(values: Floats, edges: Floats) -> Floats:
    sums = np.zeros((len(edges) - 1, values.shape[1]), np.float32)
    for span in range(len(sums)):
        for row in range(int(edges[span]), math.ceil(edges[span + 1])):
            share = np.float32(min(edges[span + 1], row + 1) - max(edges[span], row))
            for column in range(values.shape[1]):
                sums[span, column] += share * values[row, column]
    return sums


def widened(lines: Floats, width: int) -> Floats:
    """Each row of `lines` at `width` columns over the same span. A NaN spoils only the columns next to it."""
    centres = (np.arange(lines.shape[1]) + 0.5) * (width / lines.shape[1]) - 0.5
    return np.array([np.interp(np.arange(width), centres, line) for line in lines])


def normalised(image: Floats) -> Floats:
    smooth = np.ascontiguousarray(cv2.blur(image, (3, 3))[::2, ::2])
    lowest, spread = float(image.min()), float(np.ptp(smooth))
    # Regions of no data sit at the lowest value, often far below the noise.
    data = smooth[smooth > lowest + 1e-4 * spread]
    if not data.size or not 0 < spread < math.inf:
        return np.zeros_like(image)
    floor = _percentile(data[::3], FLOOR_PERCENTILE)
    peak = _percentile(smooth.max(axis=0), 75)
    scaled = image - floor
    scaled /= max(peak - floor, 1e-2 * spread)
    return scaled.clip(-0.1, 2, out=scaled)


def _percentile(values: Floats, percent: float) -> float:
    """Nearest rank: a fifth of the time of np.percentile at these sizes."""
    rank = int(percent / 100 * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _looks_linear(image: Floats, depth_step_um: float) -> bool:
    sample = np.sort(image[:, :: max(image.shape[1] // SAMPLED_COLUMNS, 1)], axis=0)
    floor = _percentile(sample, FLOOR_PERCENTILE)
    bright = sample[-max(round(BRIGHT_TISSUE_UM / depth_step_um), 1) :]
    typical = _percentile(bright, 50)
    return typical > floor >= 0 and _percentile(bright, 99.5) - floor > LINEAR_PEAK_RATIO * (typical - floor)


def _logarithm(image: Floats) -> Floats:
    sample = image[::3, ::7]
    positive = sample[sample > 0]
    toe = _percentile(positive, FLOOR_PERCENTILE) if positive.size else 1.0
    return np.log(np.maximum(image, 0) + toe)

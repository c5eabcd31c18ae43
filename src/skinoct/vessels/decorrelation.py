"""Flow from B-scans that were repeated at one place: moving blood changes the speckle, and still tissue does not."""

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.vessels.cells import Mask

# The noise is the darkest of this many (bands of rows, sectors of columns).
BANDS, SECTORS = 24, 4
# There is signal where the mean of this many pixels a side passes this percentile of the noise: 5 dB over its mean.
SIGNAL_PIXELS, NOISE_PERCENTILE = 7, 95


def decorrelation(amplitudes: Floats) -> Floats:
    """1 - 2AB / (A² + B²), averaged over the neighbouring pairs of (repeats, depth, width).

    It is the measure of Jia et al. (Optics Express 20, 4710, 2012), without their split spectrum.

    Examples
    --------
    >>> decorrelation(np.array([[[1.0, 1.0, 0.0]], [[1.0, 3.0, 0.0]]]))
    array([[0. , 0.4, 0. ]])
    """
    first, second = amplitudes[:-1], amplitudes[1:]
    power = np.square(first) + np.square(second)
    return np.mean(np.square(first - second) / np.where(power == 0, 1, power), axis=0)


def has_signal(repeats: Floats) -> Mask:
    """Where B-scans on any rising scale are clear of their noise. With no dark band to show the noise, everywhere."""
    blocks = (block for band in np.array_split(repeats[0], BANDS) for block in np.array_split(band, SECTORS, axis=1))
    bands = [block[np.isfinite(block)] for block in blocks]
    darkest = min((band for band in bands if band.size and np.ptp(band)), key=np.mean, default=None)
    level = cv2.blur(np.nan_to_num(repeats.mean(axis=0), nan=0, neginf=0), (SIGNAL_PIXELS, SIGNAL_PIXELS))
    if darkest is None:
        return np.ones(level.shape, bool)
    clear = level > np.percentile(darkest, NOISE_PERCENTILE)
    return clear if clear.mean() > 0.01 else np.ones(level.shape, bool)

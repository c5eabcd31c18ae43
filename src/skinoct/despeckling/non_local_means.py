"""Non-local means (Buades et al., Image Processing On Line 2011), with the L1 distance between patches.

The weights are those of OpenCV's `fastNlMeansDenoising`. That takes several times as long: it finds each weight twice,
once for each pixel of the pair, and looks them up one by one.
"""

import numpy as np

from skinoct import cores
from skinoct.compiled import compiled
from skinoct.layers import Floats

# The filtering strength for each unit of noise, a patch's width, and how far away others are sought.
STRENGTH, PATCH, REACH = 0.75, 7, 7
MARGIN = REACH + PATCH // 2
# OpenCV drops weights under a thousandth.
MOST_EXPONENT = float(np.log(1000))
# So many rows at a time stay in the processor's cache.
STRIP_ROWS = 64


def non_local_means(image: Floats, noise: Floats) -> Floats:
    """Filter a float32 image whose noise has these standard deviations at each spatial frequency."""
    strength = STRENGTH * float(np.sqrt(np.mean(noise**2)))
    padded = np.pad(image, ((MARGIN, MARGIN), (MARGIN + REACH, MARGIN + REACH)), "reflect")

    def strip(top: int) -> Floats:
        sums = _weighted_sums(padded[top : top + STRIP_ROWS + 2 * MARGIN], np.float32(1 / (PATCH**2 * strength)))
        totals, weights = sums[:, MARGIN:-MARGIN, MARGIN + REACH : -MARGIN - REACH]
        return (totals + image[top : top + STRIP_ROWS]) / (weights + 1)

    return np.vstack(list(cores.in_order(strip, range(0, len(image), STRIP_ROWS))))


@compiled("fast")
def _weighted_sums(padded: Floats, scale: np.float32) -> Floats:
    """For each pixel within the margins, the weighted sum of the others within reach, and the sum of their weights.

    A pair of pixels has one weight, which is added to both.
    """
    rows, columns = padded.shape
    half, count = PATCH // 2, columns - 2 * REACH
    sums = np.zeros((2, rows, columns), np.float32)
    down, weights = np.empty(count, np.float32), np.empty(count - 2 * half, np.float32)
    for below in range(REACH + 1):
        for right in range(-REACH if below else 1, REACH + 1):
            first, moved = MARGIN - below, REACH + right
            down[:] = 0
            for row in range(first - half, first + half):
                _add_distances(down, padded[row, REACH:], padded[row + below, moved:], np.float32(1))
            for row in range(first, rows - MARGIN):
                _add_distances(down, padded[row + half, REACH:], padded[row + half + below, moved:], np.float32(1))
                _weigh(down, scale, weights)
                _add_distances(down, padded[row - half, REACH:], padded[row - half + below, moved:], np.float32(-1))
                here, there, other = REACH + half, moved + half, row + below
                _add_weighted(sums[0, row, here:], sums[1, row, here:], padded[other, there:], weights)
                _add_weighted(sums[0, other, there:], sums[1, other, there:], padded[row, here:], weights)
    return sums


@compiled("fast")
def _add_distances(totals: Floats, one: Floats, other: Floats, sign: np.float32) -> None:
    for index in range(len(totals)):
        totals[index] += sign * abs(one[index] - other[index])


@compiled("fast")
def _weigh(down: Floats, scale: np.float32, weights: Floats) -> None:
    """exp(-x) is the eighth power of a series for exp(-x / 8), since a call to `exp` cannot be vectorised."""
    one = np.float32(1)
    for index in range(len(weights)):
        distance = np.float32(0)
        for column in range(PATCH):
            distance += down[np.uint64(index + column)]
        exponent = (distance * scale) * (distance * scale)
        eighth = exponent * np.float32(1 / 8)
        root = one - eighth * (one - eighth * (np.float32(1 / 2) - eighth * np.float32(1 / 6)))
        fourth = (root * root) * (root * root)
        weights[index] = fourth * fourth if exponent < np.float32(MOST_EXPONENT) else np.float32(0)


@compiled("fast")
def _add_weighted(totals: Floats, total_weights: Floats, values: Floats, weights: Floats) -> None:
    for index in range(len(weights)):
        totals[index] += weights[index] * values[index]
        total_weights[index] += weights[index]

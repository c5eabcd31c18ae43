"""First-order, co-occurrence and run-length features, by the IBSI definitions (Zwanenburg et al., Radiology 2020)."""

import math

import numpy as np

from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.measurement.matrices import ANGLES, Counts, Levels, grey_levels, pair_counts, run_counts

# Each name's IBSI identifier. The standard deviation has none.
FIRST_ORDER = {
    "mean": "Q4LE",
    "variance": "ECT3",
    "sd": "",
    "skewness": "KE2A",
    "kurtosis": "IPH6",
    "median": "Y12H",
    "entropy": "TLU2",
}
CO_OCCURRENCE = {"contrast": "ACUI", "correlation": "NI2N", "energy": "8ZQL", "homogeneity": "WF0Z", "entropy": "TU9B"}
RUN_LENGTH = {"sre": "22OV", "lre": "W4KF", "gln": "R5YN", "rln": "W92Y", "rp": "9ZK5", "lgre": "V3SW", "hgre": "G3QZ"}
IBSI_IDS = {
    **FIRST_ORDER,
    **{f"glcm_{name}_{angle}": code for angle in ANGLES for name, code in CO_OCCURRENCE.items()},
    **{f"glrlm_{name}_{angle}": code for angle in (*ANGLES, "all") for name, code in RUN_LENGTH.items()},
}
MEDIAN, ENTROPY, FIRST_GLCM, FIRST_GLRLM = map(
    list(IBSI_IDS).index, ("median", "entropy", "glcm_contrast_0", "glrlm_sre_0")
)
GLCM_FEATURES, GLRLM_FEATURES = len(CO_OCCURRENCE), len(RUN_LENGTH)
# Most counts are small, and looking their logarithms up is much quicker than taking them.
SMALL_LOGS = np.log2(np.arange(1024).clip(1))


def texture(values: Floats, low: float, high: float, count: int) -> Floats:
    """The 62 features of `IBSI_IDS`, of float32 `values` that are NaN outside the region, in `count` levels.

    Examples
    --------
    >>> features = dict(zip(IBSI_IDS, texture(np.array([[0, 0, 1], [0, 2, 2]], np.float32), 0, 4, 4)))
    >>> [float(features[name]) for name in ("median", "glcm_contrast_0", "glrlm_lre_0")]
    [0.5, 1.25, 2.5]
    """
    features = np.full(len(IBSI_IDS), np.nan)
    if inside := moments(values.reshape(-1), features):
        levels = grey_levels(values, float(low), (high - low) / count, count)
        pixels = level_features(levels, len(values), values.shape[1], count, 0, features)
        middle = np.empty(values.size + 1, np.float32)
        found, rank = _round_the_median(values, levels, pixels, inside, middle)
        middle[:found].partition(rank)
        features[MEDIAN] = (float(middle[rank if inside % 2 else middle[:rank].argmax()]) + float(middle[rank])) / 2
    return features


@compiled("reassoc", "contract")
def moments(values: Floats, features: Floats) -> int:
    """Fills in the first five features, and returns the number of pixels.

    IBSI gives a constant region a skewness and a kurtosis of 0.
    """
    # Powers are taken about one of the values, so that a large mean does not cost precision.
    origin = np.float32(np.nan)
    for value in values:
        if value == value:
            origin = value
            break
    inside, first, second, third, fourth = 0, 0.0, 0.0, 0.0, 0.0
    for index in range(len(values)):
        value = values[index]
        inside += value == value
        deviation = np.float64(value if value == value else origin) - np.float64(origin)
        square = deviation * deviation
        first, second = first + deviation, second + square
        third, fourth = third + square * deviation, fourth + square * square
    if inside:
        shift, second, third, fourth = first / inside, second / inside, third / inside, fourth / inside
        variance = max(second - shift**2, 0.0)
        features[0], features[1], features[2] = origin + shift, variance, math.sqrt(variance)
        skew = third - 3 * shift * second + 2 * shift**3
        tails = fourth - 4 * shift * third + 6 * shift**2 * second - 3 * shift**4
        features[3] = skew / (variance * features[2]) if variance else 0.0
        features[4] = tails / variance**2 - 3 if variance else 0.0
    return inside


@compiled()
def level_features(levels: Levels, rows: int, columns: int, count: int, skipped: int, features: Floats) -> Floats:
    """Fills in the features that the levels decide, and returns the number of pixels at each level.

    `skipped` is the number of the scale's lowest levels that were left out of `levels`, as having no pixel.
    """
    pairs, runs = pair_counts(levels, columns + 1, count), run_counts(levels, columns + 1, max(rows, columns))
    pixels, by_level, by_length = np.zeros(count + 1), np.zeros((5, count + 1)), np.zeros((5, runs.shape[1]))
    inside = logs = 0.0
    for level in range(1, count + 1):
        at_level = 0
        for other in range(count + 1):
            at_level += pairs[0, level, other]
        pixels[level], inside, logs = at_level, inside + at_level, logs + at_level * _log2(at_level)
    features[ENTROPY] = max(_log2(int(inside)) - logs / inside, 0.0)
    for direction in range(4):
        _co_occurrence_features(pairs, direction, features)
        # Each pixel starts a run, unless it follows one of its own level.
        for level in range(1, count + 1):
            by_level[direction, level] = pixels[level] - pairs[direction, level, level]
            by_level[4, level] += by_level[direction, level]
        for length in range(runs.shape[1]):
            by_length[direction, length] = runs[direction, length]
            by_length[4, length] += runs[direction, length]
    for direction in range(5):
        _run_features(by_level, by_length, direction, inside * (4 if direction == 4 else 1), skipped, features)
    return pixels


@compiled()
def _log2(count: int) -> float:
    """0 for a count of 0."""
    return SMALL_LOGS[np.uint64(count)] if count < len(SMALL_LOGS) else math.log2(count)


@compiled("reassoc", "contract")
def _co_occurrence_features(pairs: Counts, direction: int, features: Floats) -> None:
    size = pairs.shape[1]
    total = sum_i = sum_ii = contrast = squares = 0
    near = logs = 0.0
    for gap in range(size - 1):
        # Each cell off the symmetric matrix's diagonal has a mirror image.
        copies, along = 2 if gap else 1, 0
        for level in range(1, size - gap):
            i, j = np.uint64(level), np.uint64(level + gap)
            cell = int(np.int64(pairs[direction, i, j]) + np.int64(pairs[direction, j, i]))
            both = copies * cell
            along, squares, logs = along + both, squares + both * cell, logs + both * _log2(cell)
            sum_i, sum_ii = sum_i + both * (2 * level + gap), sum_ii + both * (level**2 + (level + gap) ** 2)
        total, contrast, near = total + along, contrast + along * gap * gap, near + along / (1 + gap * gap)
    if total:
        variance = sum_ii / (2 * total) - (sum_i / (2 * total)) ** 2
        at = FIRST_GLCM + GLCM_FEATURES * direction
        features[at] = contrast / total
        features[at + 1] = 1 - contrast / total / (2 * variance) if variance > 1e-12 else 1.0
        features[at + 2], features[at + 3] = squares / (total * total), near / total
        features[at + 4] = max(_log2(total) - logs / total, 0.0)


@compiled("reassoc", "contract")
def _run_features(
    by_level: Floats, by_length: Floats, direction: int, pixels: float, skipped: int, features: Floats
) -> None:
    runs = short = long = lengths = levels = low = high = 0.0
    for length in range(1, by_length.shape[1]):
        count, square = by_length[direction, length], length * length
        runs, lengths = runs + count, lengths + count * count
        short, long = short + count / square, long + count * square
    for level in range(1, by_level.shape[1]):
        count, square = by_level[direction, level], (level + skipped) ** 2
        levels, low, high = levels + count * count, low + count / square, high + count * square
    for index, total in enumerate((short, long, levels, lengths, runs * runs / pixels, low, high)):
        features[FIRST_GLRLM + GLRLM_FEATURES * direction + index] = total / runs


@compiled()
def _round_the_median(values: Floats, levels: Levels, pixels: Floats, inside: int, kept: Floats) -> tuple[int, int]:
    """Keeps the values at the levels that hold the median. Returns their number, and the upper middle one's rank."""
    first, below = 1, 0
    while below + pixels[first] <= (inside - 1) // 2:
        first, below = first + 1, below + int(pixels[first])
    last, through = first, below + pixels[first]
    while through <= inside // 2:
        last, through = last + 1, through + pixels[last + 1]
    found = np.uint64(0)
    for row in range(len(values)):
        source, own = values[row], levels[row * (values.shape[1] + 1) :]
        for column in range(len(source)):
            kept[found] = source[column]
            found += np.uint64(np.uint64(own[column] - first) <= np.uint64(last - first))
    return int(found), inside // 2 - below

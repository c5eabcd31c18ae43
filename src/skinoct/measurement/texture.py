"""First-order, co-occurrence and run-length features, by the IBSI definitions (Zwanenburg et al., Radiology 2020).

A region's grey levels lie in one flat array, with level 0 outside it and in an extra column. Each direction is then one
offset, and no loop has an edge to test for.
"""

import math

import numpy as np
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Floats

# MATLAB's angles: 45° is up and to the right.
ANGLES = (0, 45, 90, 135)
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
MEDIAN = list(IBSI_IDS).index("median")
MAX_LEVELS = 255

Levels = NDArray[np.uint8]
Words = NDArray[np.uint64]
Counts = NDArray[np.uint32]


def texture(values: Floats, low: float, high: float, count: int) -> Floats:
    """The 62 features of `IBSI_IDS`, of float32 `values` that are NaN outside the region, in `count` levels.

    Examples
    --------
    >>> features = dict(zip(IBSI_IDS, texture(np.array([[0, 0, 1], [0, 2, 2]], np.float32), 0, 4, 4)))
    >>> [float(features[name]) for name in ("median", "glcm_contrast_0", "glrlm_lre_0")]
    [0.5, 1.25, 2.5]
    """
    features, stride, longest = np.full(len(IBSI_IDS), np.nan), values.shape[1] + 1, max(values.shape)
    if inside := _moments(values.reshape(-1), features):
        levels = _levels(values, low, high, count)
        pairs = _pairs(levels, stride, count)
        runs = np.array([_runs(levels, stride, offset, longest) for offset in _offsets(stride)])
        pixels = _from_counts(pairs, runs, inside, features)
        middle = np.empty(values.size + 1, np.float32)
        found, rank = _round_the_median(values, levels, pixels, inside, middle)
        middle[:found].partition(rank)
        features[MEDIAN] = (float(middle[rank if inside % 2 else middle[:rank].argmax()]) + float(middle[rank])) / 2
    return features


def matrices(values: Floats, low: float, high: float, count: int) -> tuple[Counts, Counts]:
    """For each of `ANGLES`, the symmetric co-occurrence matrix, and the run-length matrix as (level, length)."""
    levels, stride = _levels(values, low, high, count), values.shape[1] + 1
    pairs = _pairs(levels, stride, count)[:, 1:, 1:]
    runs = [
        [_runs(levels * (levels == level), stride, offset, max(values.shape))[1:] for level in range(1, count + 1)]
        for offset in _offsets(stride)
    ]
    return pairs + pairs.transpose(0, 2, 1), np.array(runs)


def _offsets(stride: int) -> tuple[int, int, int, int]:
    return 1, stride - 1, stride, stride + 1


@compiled()
def _from_counts(pairs: Counts, runs: Floats, inside: int, features: Floats) -> Floats:
    """Fills in the features that the matrices decide, and returns the number of pixels at each level."""
    size = pairs.shape[1]
    pixels, by_level, all_by_level = np.zeros(size), np.zeros(size), np.zeros(size)
    all_by_length, features[6] = np.zeros(runs.shape[1]), 0.0
    for level in range(1, size):
        for other in range(size):
            pixels[level] += pairs[0, level, other]
        if pixels[level]:
            features[6] -= pixels[level] / inside * math.log2(pixels[level] / inside)
    for direction in range(4):
        _co_occurrence_features(pairs[direction], features[7 + 5 * direction :])
        # Each pixel starts a run, unless it follows one of its own level.
        for level in range(1, size):
            by_level[level] = pixels[level] - pairs[direction, level, level]
            all_by_level[level] += by_level[level]
        for length in range(runs.shape[1]):
            all_by_length[length] += runs[direction, length]
        _run_features(by_level, runs[direction], inside, features[27 + 7 * direction :])
    _run_features(all_by_level, all_by_length, 4 * inside, features[55:])
    return pixels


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


@compiled("reassoc", "contract")
def _moments(values: Floats, features: Floats) -> int:
    """Returns the number of pixels. IBSI gives a constant region a skewness and a kurtosis of 0."""
    inside = total = second = third = fourth = 0.0
    for index in range(len(values)):
        known = values[index] == values[index]
        inside += 1.0 if known else 0.0
        total += np.float64(values[index]) if known else 0.0
    if inside:
        mean = total / inside
        for index in range(len(values)):
            deviation = values[index] - mean if values[index] == values[index] else 0.0
            square = deviation * deviation
            second, third, fourth = second + square, third + square * deviation, fourth + square * square
        variance = second / inside
        features[0], features[1], features[2] = mean, variance, math.sqrt(variance)
        features[3] = third / inside / (variance * features[2]) if variance else 0.0
        features[4] = fourth / inside / (variance * variance) - 3 if variance else 0.0
    return int(inside)


@compiled()
def _levels(values: Floats, low: float, high: float, count: int) -> Levels:
    """1 to `count`, with values past the range in the end levels. Zeros follow, for the offsets to reach into."""
    rows, columns = values.shape
    levels = np.zeros((rows + 1) * (columns + 1) + 65, np.uint8)
    start, width = np.float32(low), np.float32((high - low) / count)
    zero, top = np.float32(0), np.float32(count - 1)
    for row in range(rows):
        source, target = values[row], levels[row * (columns + 1) :]
        for column in range(columns):
            step = (source[column] - start) / width
            bounded = step if step > zero else zero
            bounded = bounded if bounded < top else top
            target[column] = np.uint8(np.int32(bounded) + np.int32(1)) if step == step else np.uint8(0)
    return levels


@compiled()
def _pairs(levels: Levels, stride: int, count: int) -> Counts:
    """(direction, level, next level), counted one way, with level 0 for outside."""
    pairs = np.zeros((4, count + 1, count + 1), np.uint32)
    size, one = len(levels) - stride - 65, np.uint32(1)
    right, below = levels[1:], levels[stride - 1 :]
    for index in range(size):
        level = levels[index]
        pairs[0, level, right[index]] += one
        pairs[1, level, below[index]] += one
        pairs[2, level, below[index + 1]] += one
        pairs[3, level, below[index + 2]] += one
    return pairs


@compiled()
def _co_occurrence_features(pairs: Counts, features: Floats) -> None:
    total = sum_i = sum_ii = contrast = squares = near = logs = 0.0
    for i in range(1, len(pairs)):
        for j in range(1, i + 1):
            cell = float(pairs[i, j]) + float(pairs[j, i])
            if cell:
                both = cell if i == j else 2 * cell  # this cell of the symmetric matrix, and its mirror image
                total, sum_i, sum_ii = total + both, sum_i + both * (i + j) / 2, sum_ii + both * (i * i + j * j) / 2
                contrast, near = contrast + both * (i - j) * (i - j), near + both / (1 + (i - j) * (i - j))
                squares, logs = squares + both * cell, logs + both * math.log2(cell)
    if total:
        variance = sum_ii / total - (sum_i / total) * (sum_i / total)
        features[0] = contrast / total
        features[1] = 1 - contrast / total / (2 * variance) if variance > 1e-12 else 1.0
        features[2], features[3] = squares / (total * total), near / total
        features[4] = max(math.log2(total) - logs / total, 0.0)


def _runs(levels: Levels, stride: int, offset: int, longest: int) -> Floats:
    """The number of runs of each length.

    One bit a pixel says that the next has its level. Each AND with the same bits one step on leaves the places where a
    stretch one longer starts, and the counts of runs are the second differences of the counts of those.
    """
    words = (len(levels) - stride - 65 + 63) // 64
    same, bits, runs = (
        np.empty(8 * words, np.uint64),
        np.zeros(words + offset // 64 + 2, np.uint64),
        np.zeros(longest + 3),
    )
    _count_runs(levels, offset, same, same.view(np.uint8), bits, bits.view(np.uint8), runs)
    return runs[:-2]


@compiled()
def _count_runs(
    levels: Levels, offset: int, eights: Words, same: Levels, bits: Words, packed: Levels, runs: Floats
) -> None:
    """`eights` and `same` are the same memory, as are `bits` and `packed`."""
    words, following, longest, stretches = len(eights) // 8, levels[offset:], len(runs) - 3, runs
    inside = np.int32(0)
    for index in range(64 * words):
        same[index] = np.uint8((levels[index] == following[index]) & (levels[index] != 0))
        inside = np.int32(inside + np.int32(levels[index] != 0))
    for index in range(8 * words):
        packed[index] = np.uint8((eights[index] * np.uint64(0x0102040810204080)) >> np.uint64(56))

    stretches[1] = inside
    ahead, down, up = bits[offset // 64 :], np.uint64(offset % 64), np.uint64(63 - offset % 64)
    for length in range(2, longest + 1):
        found = np.uint64(0)
        for index in range(words):
            word = bits[index]
            bits[index] = word & ((ahead[index] >> down) | (ahead[index + 1] << np.uint64(1) << up))
            # LLVM turns this count of bits into one instruction.
            word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
            word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
            word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
            found += (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
        if not found:
            break
        stretches[length] = found
    for length in range(1, longest + 1):
        runs[length] = stretches[length] - 2 * stretches[length + 1] + stretches[length + 2]


@compiled()
def _run_features(by_level: Floats, by_length: Floats, pixels: int, features: Floats) -> None:
    runs = short = long = lengths = levels = low = high = 0.0
    for length in range(1, len(by_length)):
        count, square = by_length[length], length * length
        runs, short, long, lengths = (
            runs + count,
            short + count / square,
            long + count * square,
            lengths + count * count,
        )
    for level in range(1, len(by_level)):
        count, square = by_level[level], level * level
        levels, low, high = levels + count * count, low + count / square, high + count * square
    for index, total in enumerate((short, long, levels, lengths, runs * runs / pixels, low, high)):
        features[index] = total / runs

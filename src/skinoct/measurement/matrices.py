"""A region's grey levels, and its co-occurrence and run-length counts.

The levels lie in one flat array, with level 0 outside the region and in an extra column. Each direction is then one
offset, and no loop has an edge to test for.
"""

import numpy as np
from numpy.typing import NDArray

from skinoct.compiled import compiled
from skinoct.layers import Floats

# MATLAB's angles: 45° is up and to the right.
ANGLES = (0, 45, 90, 135)
MAX_LEVELS = 255
# Runs are counted in words of this many pixels. The levels end in a row and a word of zeros, for offsets to reach.
WORD = 64

Levels = NDArray[np.uint8]
Words = NDArray[np.uint64]
Counts = NDArray[np.uint32]


def matrices(values: Floats, low: float, high: float, count: int) -> tuple[Counts, Floats]:
    """For each of `ANGLES`, the symmetric co-occurrence matrix, and the run-length matrix as (level, length)."""
    levels, stride = grey_levels(values, low, (high - low) / count, count), values.shape[1] + 1
    pairs = pair_counts(levels, stride, count)[:, 1:, 1:]
    runs = np.zeros((len(ANGLES), count, max(values.shape)))
    for level in range(count):
        own = run_counts(levels * (levels == level + 1), stride, max(values.shape))[:, 1:]
        runs[:, level, : own.shape[1]] = own
    return pairs + pairs.transpose(0, 2, 1), runs


@compiled()
def grey_levels(values: Floats, low: float, width: float, count: int) -> Levels:
    """1 to `count` in steps of `width` from `low`, with values past the range in the end levels."""
    rows, columns = values.shape
    levels = np.zeros((rows + 1) * (columns + 1) + WORD + 1, np.uint8)
    start, size, zero, top = np.float32(low), np.float32(width), np.float32(0), np.float32(count - 1)
    for row in range(rows):
        for column in range(columns):
            step = (values[row, column] - start) / size
            bounded = step if step > zero else zero
            bounded = bounded if bounded < top else top
            level = np.uint8(np.int32(bounded) + np.int32(1)) if step == step else np.uint8(0)
            levels[np.uint64(row * (columns + 1) + column)] = level
    return levels


@compiled()
def pair_counts(levels: Levels, stride: int, count: int) -> Counts:
    """(direction, level, next level), counted one way, with level 0 for outside."""
    pairs = np.zeros((4, count + 1, count + 1), np.uint32)
    size, one = len(levels) - stride - WORD - 1, np.uint32(1)
    right, below = levels[1:], levels[stride - 1 :]
    for index in range(size):
        level = levels[index]
        pairs[0, level, right[index]] += one
        pairs[1, level, below[index]] += one
        pairs[2, level, below[index + 1]] += one
        pairs[3, level, below[index + 2]] += one
    return pairs


@compiled()
def run_counts(levels: Levels, stride: int, longest: int) -> Floats:
    """(direction, length): the number of runs, up to the longest that there is.

    One bit a pixel says that the next has its level. Each AND with the same bits one step on leaves the places where a
    stretch one longer starts, and the counts of runs are the second differences of the counts of those.
    """
    words = (len(levels) - stride - 2) // WORD
    eights, bits = np.empty(8 * words, np.uint64), np.zeros(words + stride // WORD + 3, np.uint64)
    same, packed = eights.view(np.uint8), bits.view(np.uint8)
    runs, reached, inside = np.zeros((4, longest + 3)), 1, np.int32(0)
    for index in range(WORD * words):
        inside = np.int32(inside + np.int32(levels[index] != 0))
    for direction, offset in enumerate((1, stride - 1, stride, stride + 1)):
        following = levels[offset:]
        for index in range(WORD * words):
            same[index] = np.uint8((levels[index] == following[index]) & (levels[index] != 0))
        for index in range(8 * words):
            packed[index] = np.uint8((eights[index] * np.uint64(0x0102040810204080)) >> np.uint64(56))
        length, stretches = 1, int(inside)
        while stretches:
            runs[direction, length] = stretches
            length, stretches = length + 1, _count_and_lengthen(bits, words, offset)
        reached = max(reached, length)
        for each in range(1, length):
            runs[direction, each] += runs[direction, each + 2] - 2 * runs[direction, each + 1]
    return runs[:, :reached]


@compiled()
def _count_and_lengthen(bits: Words, words: int, offset: int) -> int:
    """The number of bits that are set. Only those stay set whose neighbour at `offset` is too."""
    ahead, down, up = bits[offset // WORD :], np.uint64(offset % WORD), np.uint64(WORD - 1 - offset % WORD)
    found = np.uint64(0)
    for index in range(words):
        word = bits[index]
        bits[index] = word & ((ahead[index] >> down) | (ahead[index + 1] << np.uint64(1) << up))
        # LLVM turns this count of bits into one instruction.
        word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
        word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
        word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        found += (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return np.int64(found)  # type: ignore[return-value]

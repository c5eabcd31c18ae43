"""Texture that a region's size, shape and brightness do not move: the mean over small tiles of one size.

Nearly every feature of a whole region depends on how many pixels it has, on how its edges cut runs, and on how far the
light fades within it. Tiles are alike in all of those, wherever they lie.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import Calibration
from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.measurement.matrices import grey_levels
from skinoct.measurement.texture import IBSI_IDS, level_features, moments

# In depth and across. A tile fits into a thin, wavy epidermis; a coarse one spans a few nests or bundles of collagen.
TILE_UM, COARSE_UM = (18.0, 140.0), (140.0, 140.0)
# A coarse tile is averaged into this many blocks each way, which leaves the tissue's pattern and little speckle.
COARSE_BLOCKS = 8
LEAST_TILE = 2
# More tiles than these add little: what is left is the tissue's own variation.
MOST_TILES, MOST_COARSE = 32, 48
# Places are tried in the order of the plastic number's sequence, every stretch of which is evenly spread over a square.
PLASTIC = 1.324717957244746
TRIES_PER_TILE = 24

# How bright a region is depends on how deep it reaches, and on what lies above it. Tiles are taken about their means.
BRIGHTNESS = ("mean", "median")
# Layers and fading light vary in depth, shadows across, and nests and blotches in patches.
COARSE = ("coarse_sd", "coarse_sd_depth", "coarse_sd_across", "coarse_sd_patches")
TILE_FEATURES = (*(name for name in IBSI_IDS if name not in BRIGHTNESS), *COARSE)
TILE_COLUMNS = tuple(f"tile_{name}" for name in TILE_FEATURES)
KEPT = np.array([index for index, name in enumerate(IBSI_IDS) if name not in BRIGHTNESS])
FEATURES = len(IBSI_IDS)

Shape = tuple[int, int]
Corners = NDArray[np.int64]


@dataclass(frozen=True)
class Tiling:
    """The (rows, columns) of a tile and of a coarse tile."""

    tile: Shape
    coarse: Shape

    @classmethod
    def of(cls, calibration: Calibration) -> Tiling:
        """In the nearest powers of two, so that steps that differ a little from file to file give the same tiles.

        Examples
        --------
        >>> [Tiling.of(Calibration(steps)).tile for steps in [(4.4, 4.4), (4.2, 4.7), (5.75, 1.57)]]
        [(4, 32), (4, 32), (4, 64)]
        """

        def in_pixels(size_um: tuple[float, float], least: int) -> Shape:
            powers = np.log2(np.divide(size_um, calibration.working_step_um)).round()
            rows, columns = (max(int(2**power), least) for power in powers)
            return rows, columns

        return cls(in_pixels(TILE_UM, LEAST_TILE), in_pixels(COARSE_UM, COARSE_BLOCKS))

    def __str__(self) -> str:
        return "{} x {} and {} x {} pixels".format(*self.tile, *self.coarse)

    def texture(self, values: Floats, least_level: float, width: float, count: int) -> Floats:
        """`TILE_FEATURES` of float32 `values` that are NaN outside the region. They are NaN if no tile fits.

        A tile whose mean is under `least_level` is passed over. Each of the others has its mean put in the middle of
        `count` levels of `width`.
        """
        features = np.full(len(TILE_FEATURES), np.nan)
        corners = tile_corners(values, least_level, *self.tile, MOST_TILES)
        features[: len(KEPT)] = _mean_features(values, corners, *self.tile, width, count)[KEPT]
        if len(values) >= self.coarse[0] and values.shape[1] >= self.coarse[1]:
            blocks = self._blocks(values)
            corners = tile_corners(blocks, least_level, COARSE_BLOCKS, COARSE_BLOCKS, MOST_COARSE)
            features[len(KEPT) :] = _coarse_spreads(blocks, corners)
        return features

    def _blocks(self, values: Floats) -> Floats:
        """A block with a NaN in it is NaN."""
        down, across = (size // COARSE_BLOCKS for size in self.coarse)
        rows, columns = len(values) // down, values.shape[1] // across
        return cv2.resize(values[: rows * down, : columns * across], (columns, rows), interpolation=cv2.INTER_AREA)


@compiled("reassoc")
def tile_corners(values: Floats, least_level: float, rows: int, columns: int, most: int) -> Corners:
    """(tiles, 2): the top and left of up to `most` tiles that lie wholly in the region. They may overlap."""
    corners, found = np.empty((most, 2), np.int64), 0
    tops, lefts = values.shape[0] - rows + 1, values.shape[1] - columns + 1
    for attempt in range(TRIES_PER_TILE * most if min(tops, lefts) > 0 else 0):
        down, across = 0.5 + attempt / PLASTIC, 0.5 + attempt / PLASTIC**2
        top, left = int((down - int(down)) * tops), int((across - int(across)) * lefts)
        total = np.float32(0)
        for row in range(top, top + rows):
            for column in range(columns):
                total += values[row, np.uint64(left + column)]
        if total >= least_level * rows * columns:  # A NaN fails this too.
            corners[found, 0], corners[found, 1], found = top, left, found + 1
            if found == most:
                break
    return corners[:found]


@compiled()
def _mean_features(values: Floats, corners: Corners, rows: int, columns: int, width: float, count: int) -> Floats:
    """In the order of `IBSI_IDS`, with no median."""
    totals, features, tile = np.zeros(FEATURES), np.zeros(FEATURES), np.empty((rows, columns), np.float32)
    pixels = tile.reshape(-1)
    for index in range(len(corners)):
        top, left = corners[index, 0], corners[index, 1]
        for row in range(rows):
            for column in range(columns):
                tile[row, column] = values[top + row, np.uint64(left + column)]
        lowest, highest = _extremes(pixels)
        moments(pixels, features)
        # Only the levels that the tile reaches are counted, which keeps its matrices small.
        low = features[0] - width * count / 2
        first = int(min(max((lowest - low) / width, 0), count - 1))
        used = int(min(max((highest - low) / width, 0), count - 1)) - first + 1
        level_features(grey_levels(tile, low + first * width, width, used), rows, columns, used, first, features)
        for feature in range(FEATURES):
            totals[feature] += features[feature]
    for feature in range(FEATURES):
        totals[feature] /= len(corners)
    return totals


@compiled("fast")
def _extremes(values: Floats) -> tuple[float, float]:
    lowest = highest = values[0]
    for index in range(len(values)):
        lowest, highest = min(lowest, values[index]), max(highest, values[index])
    return lowest, highest


@compiled("reassoc", "contract")
def _coarse_spreads(blocks: Floats, corners: Corners) -> Floats:
    """The SD of a coarse tile's blocks, and its parts: between rows, between columns, and what those two leave."""
    totals, size = np.zeros(4), COARSE_BLOCKS
    row_sums, column_sums = np.zeros(size), np.zeros(size)
    for index in range(len(corners)):
        top, left = corners[index, 0], corners[index, 1]
        row_sums[:], column_sums[:] = 0, 0
        total = squares = of_rows = of_columns = 0.0
        for row in range(size):
            for column in range(size):
                deviation = np.float64(blocks[top + row, np.uint64(left + column)] - blocks[top, left])
                row_sums[row] += deviation
                column_sums[column] += deviation
                total, squares = total + deviation, squares + deviation * deviation
        mean = total / size**2
        for line in range(size):
            of_rows += (row_sums[line] / size - mean) ** 2 / size
            of_columns += (column_sums[line] / size - mean) ** 2 / size
        variance = squares / size**2 - mean**2
        for part, each in enumerate((variance, of_rows, of_columns, variance - of_rows - of_columns)):
            totals[part] += math.sqrt(max(each, 0.0))
    for part in range(len(totals)):
        totals[part] /= len(corners)
    return totals

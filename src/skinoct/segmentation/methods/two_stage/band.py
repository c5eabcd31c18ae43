"""Bands of skin under the surface, flattened, which the layer networks read."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.segmentation.grid import resized, summed_across

# A band follows the surface's shape but not the jitter of its first estimate.
GUIDE_SIGMA_COLUMNS = 2.0
CHANNELS = 3
# The surface's relief is its height over its own mean across about this many columns, in units of this many rows.
RELIEF_SIGMA_COLUMNS, RELIEF_ROWS = 24.0, 20.0


@dataclass(frozen=True)
class Band:
    """Rows that start `above` the guide line, are `first` high for `even_rows`, and then widen to `last`.

    Heights are in working rows. `lit_rows` are clear of the entrance peak, and tell how well a column is lit.
    """

    rows: int
    above: int
    even_rows: int
    first: float
    last: float
    lit_rows: tuple[int, int]
    binned_columns: int = 1

    @cached_property
    def edges(self) -> Floats:
        """Of its rows, in working rows below the guide."""
        heights = np.interp(np.arange(self.rows), [self.even_rows, self.rows], [self.first, self.last])
        return (np.concatenate([[0], np.cumsum(heights)]) - self.above).astype(np.float32)

    @cached_property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def flattened(self, image: Floats, guide: Floats, stretch: float = 1.0) -> Floats:
        band = flatten(image, guide, self.edges / np.float32(stretch))
        return resized(band, self.rows, len(guide) // self.binned_columns)

    def relative(self, flattened: Floats) -> Floats:
        """The band as a share of the tissue's level, less 1."""
        return flattened / self._lighting(flattened)[1] - 1

    def channels(self, flattened: Floats) -> Floats:
        """(CHANNELS, rows, width): the band, its detail with each column's lighting taken out, and depth."""
        lighting, level = self._lighting(flattened)
        channels = np.empty((CHANNELS, *flattened.shape), np.float32)
        channels[0] = flattened / level - 1
        channels[1] = np.clip((flattened - lighting) * (4 / level), -2, 2)
        channels[2] = np.linspace(-1, 1, self.rows)[:, None]
        return channels

    def _lighting(self, flattened: Floats) -> tuple[Floats, float]:
        lighting = flattened[slice(*self.lit_rows)].mean(axis=0)
        return lighting, max(float(lighting.mean()), 0.1)

    def rebinned(self, probability: Floats, edges: Floats) -> Floats:
        """A (width, rows) `probability` over this band's rows, shared out among rows with other `edges`."""
        rows = self.to_rows(edges).astype(np.float32)
        rows[[0, -1]] = 0, self.rows
        # A matrix product would be shorter, but BLAS's threads would then spin on the cores that the networks need.
        return summed_across(probability, rows)

    def to_offset(self, band_rows: Floats) -> Floats:
        """Depth in the band to working rows below the guide."""
        return np.asarray(np.interp(band_rows, np.arange(self.rows + 1), self.edges))

    def to_rows(self, offset: Floats) -> Floats:
        return np.asarray(np.interp(offset, self.edges, np.arange(self.rows + 1)))


# One row high through a thin epidermis, and reaching 0.9 mm.
FINE = Band(rows=128, above=14, even_rows=72, first=1, last=4.2, lit_rows=(20, 72))
# Coarser each way, and reaching 1.9 mm, which is under the thickest stratum corneum.
DEEP = Band(rows=112, above=16, even_rows=32, first=2, last=7.5, lit_rows=(12, 64), binned_columns=2)


def guide_line(surface: Floats) -> Floats:
    line = surface.astype(np.float32)[None]
    return np.asarray(cv2.GaussianBlur(line, (0, 1), GUIDE_SIGMA_COLUMNS, borderType=cv2.BORDER_REPLICATE)[0])


def with_relief(channels: Floats, guide: Floats) -> Floats:
    """A band's channels and one more, which gives back the pits and mounds that flattening took out."""
    line = guide.astype(np.float32)[None]
    relief = cv2.GaussianBlur(line, (0, 1), RELIEF_SIGMA_COLUMNS, borderType=cv2.BORDER_REPLICATE) - line
    return np.concatenate([channels, np.broadcast_to(np.clip(relief / RELIEF_ROWS, -2, 2), (1, *channels.shape[1:]))])


@compiled("fast")
def flatten(image: Floats, guide: Floats, edges: Floats) -> Floats:
    """Mean of each column of `image` between successive `edges` below `guide`. Outside the image counts as 0."""
    rows, columns = image.shape
    highest = lowest = guide[0]
    for column in range(columns):
        highest, lowest = min(highest, guide[column]), max(lowest, guide[column])
    first = min(max(int(highest + edges[0]) - 1, 0), rows)
    count = min(max(int(lowest + edges[-1]) + 1, first), rows) - first
    # The sum from the first row down to the top of each. The last is there twice, so every depth lies between two.
    totals = np.zeros((count + 2, columns), np.float32)
    for row in range(count + 1):
        for column in range(columns):
            totals[row + 1, column] = totals[row, column] + (image[first + row, column] if row < count else 0)
    band = np.empty((len(edges), columns), np.float32)
    for edge in range(len(edges)):
        for column in range(columns):
            depth = min(max(guide[column] + edges[edge] - np.float32(first), np.float32(0)), np.float32(count))
            at = np.uint32(depth)
            above, below = totals[at, column], totals[at + np.uint32(1), column]
            band[edge, column] = above + (depth - np.float32(at)) * (below - above)
    for row in range(len(edges) - 1):
        scale = np.float32(1) / (edges[row + 1] - edges[row])
        for column in range(columns):
            band[row, column] = (band[row + 1, column] - band[row, column]) * scale
    return band[:-1]

"""The band of skin under the surface, flattened, which the second network reads."""

import cv2
import numpy as np

from skinoct.compiled import compiled
from skinoct.layers import Floats

ROWS = 128
ROWS_ABOVE_SURFACE = 14
EVEN_ROWS = 72
# Edges of the band's rows, in working rows below the surface. They are one row high through thin epidermis, then
# widen to four, so that the band reaches thick skin's DEJ (0.9 mm) at little cost.
EDGES = (
    np.concatenate([[0], np.cumsum(np.interp(np.arange(ROWS), [EVEN_ROWS, ROWS], [1, 4.2]))]) - ROWS_ABOVE_SURFACE
).astype(np.float32)
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2
# The band follows the surface's shape but not the jitter of its first estimate.
GUIDE_SIGMA_COLUMNS = 2.0
# Rows of tissue, clear of the entrance peak, whose mean tells how well a column is lit.
LIT_ROWS = slice(ROWS_ABOVE_SURFACE + 6, EVEN_ROWS)
CHANNELS = 3


def guide_line(surface: Floats) -> Floats:
    line = surface.astype(np.float32)[None]
    return np.asarray(cv2.GaussianBlur(line, (0, 1), GUIDE_SIGMA_COLUMNS, borderType=cv2.BORDER_REPLICATE)[0])


def band_input(image: Floats, guide: Floats, stretch: float = 1.0) -> Floats:
    """(CHANNELS, ROWS, width): the flattened band, its detail with each column's lighting taken out, and depth."""
    band = flatten(image, guide, EDGES / np.float32(stretch))
    lighting = band[LIT_ROWS].mean(axis=0)
    level = max(float(lighting.mean()), 0.1)
    channels = np.empty((CHANNELS, *band.shape), np.float32)
    channels[0] = band / level - 1
    channels[1] = np.clip((band - lighting) * (4 / level), -2, 2)
    channels[2] = np.linspace(-1, 1, ROWS)[:, None]
    return channels


@compiled()
def flatten(image: Floats, guide: Floats, edges: Floats) -> Floats:
    """Mean of each column of `image` between successive `edges` below `guide`. Outside the image counts as 0."""
    rows, columns = image.shape
    band = np.empty((len(edges) - 1, columns), np.float32)
    for band_row in range(len(edges) - 1):
        scale = 1 / max(edges[band_row + 1] - edges[band_row], 1e-9)
        for column in range(columns):
            top = max(guide[column] + edges[band_row], 0.0)
            bottom = min(guide[column] + edges[band_row + 1], rows)
            total = 0.0
            row = int(top)
            while row < bottom:
                total += image[row, column] * (min(bottom, row + 1) - max(top, row))
                row += 1
            band[band_row, column] = total * scale
    return band


def unstretched(where: Floats, stretch: float) -> Floats:
    """Probabilities over the rows of a band that was stretched in depth, moved to the rows of the plain band."""
    edges = to_band_rows(EDGES * stretch).astype(np.float32)
    edges[[0, -1]] = 0, ROWS
    # A matrix product would be shorter, but BLAS's threads would then spin on the cores that the networks need.
    means = flatten(np.ascontiguousarray(where.T), np.zeros(len(where), np.float32), edges)
    return means.T * np.diff(edges)


def to_offset(band_rows: Floats) -> Floats:
    """Depth in the band to working rows below the guide."""
    return np.asarray(np.interp(band_rows, np.arange(ROWS + 1), EDGES))


def to_band_rows(offset: Floats) -> Floats:
    return np.asarray(np.interp(offset, EDGES, np.arange(ROWS + 1)))

"""Boundaries that people drew, in the forms that their tools save. docs/training.md lists the forms."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.io.labels import imagej, labelme, mask, points
from skinoct.io.labels.shapes import Image, Shape
from skinoct.layers import BOUNDARIES, Depths, Layers
from skinoct.tables.typed import EXTENSIONS as TABLE_EXTENSIONS

READERS = {
    **dict.fromkeys((".roi", ".zip"), imagej.read),
    ".json": labelme.read,
    **dict.fromkeys(TABLE_EXTENSIONS, points.read),
}
# A label in mm, or in shares of the picture, lies within this many (rows, columns) of its top left corner.
CORNER = (8, 24)


def read_label(path: Path, shape: Shape, boundary: str | None = None, scan_file: Path | None = None) -> Depths:
    """(boundaries, frames, width), NaN where unlabelled, for a scan of `shape`.

    Give `boundary` when the file holds that one line alone.
    """
    with naming_the_file(path):
        depths = READERS.get(path.suffix.lower(), mask.read)(path, Image(shape, scan_file), boundary)
        _, rows, width = shape
        in_corner = not (depths > CORNER[0]).any() and np.isnan(depths[..., CORNER[1] :]).all()
        if in_corner and np.isfinite(depths).any() and rows > 4 * CORNER[0] and width > 4 * CORNER[1]:
            raise InputError("it labels nothing outside the image's top left corner; give its points in pixels, not mm")
        if np.isnan(depths).all():
            raise InputError("it labels nothing; remove its row from the manifest")
        if (depths < -1).any() or (depths > rows + 1).any():
            raise InputError(f"it has depths outside the image's {rows} rows; labels must be in the image's pixels")
    return depths


def as_layers(depths: Depths) -> Layers:
    """Columns where hand-drawn lines cross count as unlabelled."""
    crossed = (np.fmax.accumulate(depths) > depths).any(axis=0)
    return Layers(**dict(zip(BOUNDARIES, np.where(crossed, np.nan, depths), strict=True)), landmarks="labelled")


def merge_raters(raters: Sequence[Depths]) -> tuple[Layers, dict[str, float]]:
    """The median of the raters' lines, and each boundary's mean range between them in pixels (NaN for one rater).

    Examples
    --------
    >>> layers, spread = merge_raters([np.array([[[s]], [[np.nan]], [[d]]]) for s, d in ((9, 30), (10, 31), (11, 38))])
    >>> layers.dej.item(), spread["dej"]
    (31.0, 8.0)
    """
    stack = np.array(raters)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # statistics of no raters are NaN
        ranges = np.where(np.isfinite(stack).sum(axis=0) > 1, np.nanmax(stack, 0) - np.nanmin(stack, 0), np.nan)
        spread = np.nanmean(ranges, axis=(1, 2))
        return as_layers(np.nanmedian(stack, axis=0)), dict(zip(BOUNDARIES, spread.tolist(), strict=True))

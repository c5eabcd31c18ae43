"""Boundaries as a table: a row for each column of the image, or for some of them."""

from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labels.shapes import Image, unlabelled
from skinoct.layers import BOUNDARIES, Depths
from skinoct.tables.typed import read_table

ALIASES = {
    **dict.fromkeys(("x", "x_px", "col", "column_px", "a_scan"), "column"),
    **dict.fromkeys(("y", "y_px", "depth_px", "row"), "depth"),
    **{f"{name}_px": name for name in BOUNDARIES},
    "slice": "frame",
}


def read(path: Path, image: Image, boundary: str | None) -> Depths:
    frames, _, width = shape = image.shape
    rows = read_table(path, ALIASES, [(boundary, "depth") if boundary else BOUNDARIES])
    if not rows:
        return unlabelled(shape)
    headings = {name for row in rows for name in row.cells}
    if lengths := sorted(name for name in headings if name.endswith(("_mm", "_um")) and not headings & {"column"}):
        raise InputError(f"its column {lengths[0]} is a length; give the points in pixels, under x and y")
    if "column" not in headings and len(rows) != frames * width:
        raise InputError(f"it has {len(rows)} rows but its image has {frames * width} columns; add a column named x")
    if "column" in headings and "frame" not in headings and frames > 1:
        raise InputError("its image is a volume; add a column named frame")

    def numbers(name: str, otherwise: Depths) -> Depths:
        values = np.array([row.number(name) for row in rows]) if name in headings else otherwise
        if np.isnan(values).any():
            raise rows[np.isnan(values).argmax()].error(f"its {name} is empty")
        return values

    frame, column = (
        numbers(*pair) for pair in zip(("frame", "column"), divmod(np.arange(len(rows)), width), strict=True)
    )
    # MATLAB counts from 1. That shows only when the columns run up to the width itself.
    first = int(column.min() >= 1 and column.max() == width)
    if frames == 1:
        frame = np.zeros_like(frame)
    elif "frame" in headings:
        frame = frame - first
    column = column - first
    if not (0 <= column.min() <= column.max() < width and 0 <= frame.min() <= frame.max() < frames):
        raise InputError(f"it has points outside its image's {frames} x {width} frames and columns, counted from 0")
    if len(set(zip(frame, column, strict=True))) < len(rows):
        raise InputError("it gives one column twice; keep one image and one rater in a file")

    depths = unlabelled(shape)
    for name in [boundary] if boundary else BOUNDARIES:
        values = np.array([row.number("depth" if boundary and name not in headings else name) for row in rows]) - first
        for index in np.unique(frame):
            order = np.flatnonzero(frame == index)[np.argsort(column[frame == index])]
            # An empty cell leaves the span on either side of it unlabelled.
            line = np.interp(np.arange(width), column[order], values[order], np.nan, np.nan)
            depths[BOUNDARIES.index(name), int(index)] = line
    return depths

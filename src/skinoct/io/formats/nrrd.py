"""NRRD, with x across, y in depth and z from frame to frame."""

import math
from pathlib import Path

import nrrd
import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, xyz_spacing
from skinoct.io.options import ReadOptions
from skinoct.values import Pixels, ValueScale

# By the words in a type's many names; the rest take four.
BYTES = {"char": 1, "int8": 1, "short": 2, "int16": 2, "double": 8, "int64": 8, "long": 8}


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        sizes = [int(size) for size in header["sizes"]]
        if len(sizes) not in (2, 3) or sizes[0] <= 4:
            raise InputError(f"it has the shape {tuple(sizes)}; save one channel and time point")
        detached = header.get("data file", header.get("datafile"))
        if detached and (path.parent / detached).resolve().parent != path.resolve().parent:
            raise InputError("its data file is in another folder; put the two side by side, or save one .nrrd")
        size = next((size for word, size in BYTES.items() if word in header["type"]), 4)
        check_size(math.prod(sizes[2:]), sizes[1], sizes[0], size)
        pixels = nrrd.read_data(header, file, str(path), index_order="C")
    if "space directions" in header:
        steps, units = np.linalg.norm(header["space directions"], axis=1), header.get("space units")
    else:
        steps, units = header.get("spacings", [1, 1]), header.get("units")
    # A file that was quantised from floats says what its lowest and highest numbers stand for.
    ends = [header.get(f"old {end}", header.get(f"old{end}", math.nan)) for end in ("min", "max")]
    scale = None
    if pixels.dtype.kind in "iu" and pixels.itemsize <= 2 and float(ends[0]) < float(ends[1]):
        scale = ValueScale.spanning((float(ends[0]), float(ends[1])), pixels.dtype)
    spacing_um = xyz_spacing(steps, units or ["", "", ""])
    return Contents(pixels, "NRRD", spacing_um, order=("lateral", "depth", "frame"), value_scale=scale)


def directions(path: Path) -> Pixels | None:
    """A column for each axis, of the way that it runs: to the right, the front and the head."""
    header = nrrd.read_header(str(path))
    if np.shape(header.get("space directions")) not in ((2, 3), (3, 3)):
        return None
    space = str(header.get("space", "")).lower()
    signs = [-1 if space.startswith("l") else 1, -1 if "posterior" in space or space == "lps" else 1, 1]
    return np.transpose(header["space directions"] * signs)

"""NRRD, with x across, y in depth and z from frame to frame."""

import math
from pathlib import Path

import nrrd
import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, xyz_spacing
from skinoct.io.reading import Reading

# By the words in a type's many names; the rest take four.
BYTES = {"char": 1, "int8": 1, "short": 2, "int16": 2, "double": 8, "int64": 8, "long": 8}


def read(path: Path, reading: Reading, colours: Colours) -> Contents:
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
    return Contents(pixels, "NRRD", xyz_spacing(steps, units or [""] * 3), order=("lateral", "depth", "frame"))

"""NumPy's .npy: (depth, width) or (frames, depth, width), with or without a last axis of colours."""

import math
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size
from skinoct.io.options import ReadOptions
from skinoct.io.streaming import back_to_back, is_long


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        start = file.tell()
    colour = len(shape) > 2 and shape[-1] in (1, 3, 4)
    if len(shape) - colour not in (2, 3) or dtype.kind not in "buif":
        raise InputError(f"it holds {dtype} of shape {shape}; save real numbers as ([frames,] depth, width)")
    *frames, rows, columns = shape[:-1] if colour else shape
    check_size(math.prod(frames), rows, columns, dtype.itemsize * (shape[-1] if colour else 1))
    if not (colour or fortran) and is_long(shape, dtype.itemsize):
        return Contents(back_to_back(path, start, shape, dtype), "NumPy")
    pixels = np.fromfile(path, dtype, math.prod(shape), offset=start).reshape(shape, order="F" if fortran else "C")
    return Contents(colours(pixels) if colour else pixels, "NumPy", from_colour=colour)

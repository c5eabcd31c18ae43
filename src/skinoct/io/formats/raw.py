"""Pixels with no header, laid out as the user says."""

import math
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size
from skinoct.io.options import EN_FACE, ReadOptions
from skinoct.io.streaming import back_to_back, is_long


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    if not (options.shape and options.dtype and options.axes):
        raise InputError(
            "a raw file does not say how it is laid out; give --shape, --dtype and --axes, slowest axis first, "
            "such as --shape 1272,1024 --dtype uint8 --axes lateral,depth"
        )
    dtype, shape = _dtype(options.dtype), list(options.shape)
    if len(shape) != (3 if options.axes == EN_FACE else len(options.axis_names)):
        raise InputError(f"the shape {options.shape} does not have one length for each of the axes {options.axes}")
    size = path.stat().st_size
    if shape.count(-1) == 1 and all(shape):
        shape[shape.index(-1)] = size // (-math.prod(shape) * dtype.itemsize)
    if min(shape) < 1 or math.prod(shape) * dtype.itemsize != size:
        raise InputError(
            f"it has {size:,} bytes, which is not {options.shape} of {dtype.name}; check --shape and --dtype"
        )
    check_size(math.prod(shape[:-2]), shape[-2], shape[-1], dtype.itemsize)
    if is_long(shape, dtype.itemsize):
        return Contents(back_to_back(path, 0, shape, dtype), "raw")
    return Contents(np.fromfile(path, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False), "raw")


def _dtype(name: str) -> np.dtype:
    try:
        dtype = np.dtype(name)
    except TypeError, ValueError, SyntaxError:
        dtype = np.dtype(object)
    if dtype.kind not in "uif":
        raise InputError(f"the dtype is {name!r}; use one such as uint8, uint16 or float32, or >u2 for big-endian")
    return dtype

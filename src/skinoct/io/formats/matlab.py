"""MATLAB's .mat, versions 5 to 7.3, holding (depth, width[, frames])."""

import math
import os
import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from skinoct.errors import InputError
from skinoct.io.colour import is_a_picture
from skinoct.io.contents import Colours, Contents, check_size
from skinoct.io.options import ReadOptions
from skinoct.values import Pixels

# An array without two sides this long is an axis, a colour map or a boundary.
LEAST_SIDE = 16
# Version 5's numeric classes, each with its bytes a value, and the types that their data may be stored in.
CLASS_BYTES = {6: 8, 7: 4, 8: 1, 9: 1, 10: 2, 11: 2, 12: 4, 13: 4, 14: 8, 15: 8}
DATA_TYPES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13)
COMPRESSED, COMPLEX = 15, 0x800
HEADER_BYTES, VARIABLE_HEAD_BYTES = 128, 4096
BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}

Listing = dict[str, tuple[tuple[int, ...], int]]  # each real variable's shape in MATLAB, and bytes a value


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with path.open("rb") as file:
        if order := BYTE_ORDERS.get(file.read(HEADER_BYTES)[-4:]):
            from scipy.io import loadmat

            name = _chosen(_listing_5(file, order), options.variable)
            array = loadmat(file, variable_names=[name])[name]
        else:
            array = _version_73(path, options.variable)
    if array.shape[2:] == (3,) and array.dtype == np.uint8 and is_a_picture(array):
        return Contents(colours(array), "MAT", from_colour=True)
    return Contents(np.atleast_3d(array).transpose(2, 0, 1), "MAT", order=("depth", "lateral", "frame"))


def _listing_5(file: BinaryIO, order: str) -> Listing:
    """SciPy's `whosmat` does not check the type of a variable's data, and its `loadmat` crashes on a damaged one."""
    listing: Listing = {}
    while tag := file.read(8):
        kind, size = struct.unpack(f"{order}II", tag)
        head = file.read(min(size, VARIABLE_HEAD_BYTES))
        file.seek(size - len(head), os.SEEK_CUR)
        parts = _parts(
            zlib.decompressobj().decompress(head, VARIABLE_HEAD_BYTES)[8:] if kind == COMPRESSED else head, order
        )
        flags, _ = struct.unpack(f"{order}II", next(parts)[1])
        if flags & 0xFF in CLASS_BYTES:
            (_, sides), (_, name), (data_type, _) = islice(parts, 3)
            if data_type not in DATA_TYPES or name.decode() in listing:
                raise ValueError("a variable's data is of no known type, or it is there twice")
            shape = () if flags & COMPLEX else struct.unpack(f"{order}{len(sides) // 4}i", sides)
            listing[name.decode()] = shape, CLASS_BYTES[flags & 0xFF]
    return listing


def _parts(content: bytes, order: str) -> Iterator[tuple[int, bytes]]:
    """Each data element's type and bytes. One of four bytes or fewer has its size in the same word as its type."""
    at = 0
    while True:
        kind, size = struct.unpack_from(f"{order}II", content, at)
        start, size = (at + 4, kind >> 16) if kind >> 16 else (at + 8, size)
        yield kind & 0xFFFF, content[start : start + size]
        at = -(-(start + size) // 8) * 8


def _version_73(path: Path, variable: str | None) -> Pixels:
    import h5py

    with h5py.File(path) as file:
        # A link or an external dataset would bring in some other file's bytes.
        own = {name: file[name] for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)}
        listing = {
            name: (each.shape[::-1], each.dtype.itemsize)
            for name, each in own.items()
            if isinstance(each, h5py.Dataset) and not (each.external or each.is_virtual)
        }
        return np.asarray(file[_chosen(listing, variable)][()]).T


def _chosen(listing: Listing, variable: str | None) -> str:
    images = [name for name, (shape, _) in listing.items() if len(shape) in (2, 3) and sorted(shape)[-2] >= LEAST_SIDE]
    if not images:
        raise InputError("it holds no 2-D or 3-D array of real numbers; save the scan as a variable of its own")
    if variable not in images and (variable or len(images) > 1):
        raise InputError(f"it holds the images {', '.join(images)}; name the scan with --variable")
    name = variable or images[0]
    shape, size = listing[name]
    check_size(math.prod(shape[2:]), shape[0], shape[1], size)
    return name

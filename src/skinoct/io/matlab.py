"""MATLAB's .mat, versions 5 to 7.3, holding (depth, width[, frames])."""

import math
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size
from skinoct.io.reading import Reading
from skinoct.scan import Pixels

# An array without two sides this long is an axis, a colour map or a boundary.
LEAST_SIDE = 16
NUMBERS = {"double": "f8", "single": "f4", "logical": "u1"}
NUMBERS |= {f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}

Listing = Mapping[str, tuple[tuple[int, ...], int]]  # each numeric variable's shape in MATLAB, and bytes a value


def read(path: Path, reading: Reading, colours: Colours) -> Contents:
    array = _version_73(path, reading.variable) if h5py.is_hdf5(path) else _version_5(path, reading.variable)
    return Contents(np.moveaxis(np.atleast_3d(array), 2, 0), "MAT", order=("depth", "lateral", "frame"))


def _version_5(path: Path, variable: str | None) -> Pixels:
    from scipy.io import loadmat, whosmat

    listed = whosmat(path)
    name = _chosen({n: (s, np.dtype(NUMBERS[kind]).itemsize) for n, s, kind in listed if kind in NUMBERS}, variable)
    return np.asarray(loadmat(path, variable_names=[name])[name])


def _version_73(path: Path, variable: str | None) -> Pixels:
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
        raise InputError("it holds no 2-D or 3-D array of numbers; save the scan as a variable of its own")
    if variable not in images and (variable or len(images) > 1):
        raise InputError(f"it holds the images {', '.join(images)}; name the scan with --variable")
    name = variable or images[0]
    shape, size = listing[name]
    check_size(math.prod(shape[2:]), shape[0], shape[1], size)
    return name

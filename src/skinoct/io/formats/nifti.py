"""NIfTI, with x across, y in depth and z from frame to frame. Its orientation only aligns a mask with it."""

import logging
import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, xyz_spacing
from skinoct.io.options import ReadOptions
from skinoct.io.streaming import back_to_back, is_long
from skinoct.values import Pixels, ValueScale

# nibabel logs each flaw that it mends, quoting the header.
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    image = nibabel.load(path, mmap=False)
    assert isinstance(image, nibabel.Nifti1Image)
    header, shape = image.header, image.shape
    if len(shape) < 2 or math.prod(shape[3:]) > 1:
        raise InputError(f"it has the shape {shape}; save one channel and time point")
    check_size(math.prod(shape[2:]), shape[1], shape[0], header.get_data_dtype().itemsize)
    stored: Any = image.dataobj
    if path.suffix.lower() == ".nii" and is_long(volume := shape[2::-1], stored.dtype.itemsize):
        pixels = back_to_back(path, stored.offset, volume, stored.dtype)
    else:
        pixels = stored.get_unscaled().reshape(shape[:3]).T
    scale = ValueScale(stored.slope, stored.inter)
    spacing_um = xyz_spacing(header.get_zooms(), [header.get_xyzt_units()[0]] * 3)
    return Contents(
        pixels,
        "NIfTI",
        spacing_um,
        order=("lateral", "depth", "frame"),
        value_scale=None if scale == ValueScale(1, 0) else scale,
    )


def directions(path: Path) -> Pixels | None:
    """A column for each axis, of the way that it runs: to the right, the front and the head."""
    image = nibabel.load(path)
    assert isinstance(image, nibabel.Nifti1Image)
    return image.affine[:3, :3] if image.header["sform_code"] or image.header["qform_code"] else None


def write(path: Path, pixels: Pixels, spacing_um: tuple[float, ...] | None) -> None:
    depth, lateral, frame = (*(step / 1000 for step in spacing_um or ()), 1, 1, 1)[:3]
    blank = np.broadcast_to(np.zeros((), pixels.dtype), pixels.shape[::-1])
    header = nibabel.Nifti1Image(blank, np.diag([lateral, depth, frame, 1])).header
    header.set_xyzt_units("mm" if spacing_um else None)
    header.set_slope_inter(1, 0)
    with ImageOpener(str(path), "wb") as file:
        header.write_to(file)
        for each in pixels:
            file.write(each.tobytes())

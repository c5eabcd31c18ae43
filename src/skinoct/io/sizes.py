"""Telling one scanner's files from another's without reading their pixels."""

import warnings
from pathlib import Path

from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.io.kinds import frames_in, reader_for


def kind_of(scan: Path) -> str:
    """The scan's format and, where its header gives it, the size of its pictures. It is empty for a damaged file.

    Files of one kind most likely come from one scanner with one setting.

    Examples
    --------
    >>> np.save("arm.npy", np.zeros((3, 460, 1355)))
    >>> kind_of(Path("arm.npy"))
    'npy 460 x 1355'
    """
    try:
        with naming_the_file(scan), warnings.catch_warnings(action="ignore"):
            file = frames_in(scan)[0] if scan.is_dir() else scan
            reader = reader_for(file) or ""
            return f"{reader} {' x '.join(map(str, _size(file, reader)))}".strip()
    except InputError:
        return ""


def _size(file: Path, reader: str) -> tuple[int, ...]:
    match reader:
        case "picture":
            from PIL import Image

            with Image.open(file) as picture:
                return picture.height, picture.width
        case "tiff":
            import tifffile

            with tifffile.TiffFile(file) as tiff:
                return tiff.pages.first.imagelength, tiff.pages.first.imagewidth
        case "dicom":
            import pydicom

            header = pydicom.dcmread(file, stop_before_pixels=True, force=True, specific_tags=["Rows", "Columns"])
            return header.Rows, header.Columns
        case "npy":
            import numpy as np

            return np.load(file, mmap_mode="r").shape[-2:]
        case "raw":
            return (file.stat().st_size,)
        case _:
            return ()

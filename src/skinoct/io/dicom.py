"""DICOM with one frame or many, including both kinds of VivoSight export."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import iter_pixels

from skinoct.errors import InputError
from skinoct.io import dicom_jpeg
from skinoct.io.contents import Colours, Contents, check_size, stated_spacing
from skinoct.io.reading import Reading
from skinoct.scan import Pixels

dicom_jpeg.register()

# A larger file is decoded straight from the disk, so that its bytes are never held beside its pixels.
READ_AT_ONCE_BYTES = 4 * 2**20


def read(path: Path, reading: Reading, colours: Colours) -> Contents:
    # pydicom's warnings quote header values, which can identify a patient.
    with warnings.catch_warnings(action="ignore"):
        try:
            header = pydicom.dcmread(path, stop_before_pixels=path.stat().st_size > READ_AT_ONCE_BYTES)
        except InvalidDicomError:
            raise InputError("it is not a DICOM file, whatever its name says; export it again") from None
        if "Rows" not in header or "Columns" not in header:
            raise InputError("this DICOM file holds no image, or is cut short; export it again")
        frames, samples = int(header.get("NumberOfFrames") or 1), header.get("SamplesPerPixel", 1)
        check_size(frames, header.Rows, header.Columns, samples * math.ceil(header.BitsAllocated / 8))
        colour = samples > 1 or header.PhotometricInterpretation == "PALETTE COLOR"
        return Contents(_pixels(path, header, frames, colours), "DICOM", _spacing_um(header), from_colour=colour)


def in_series_order(paths: Sequence[Path]) -> tuple[list[Path], float]:
    """Files of one frame each, sorted by position or else by number, and the step between positions in µm."""
    with warnings.catch_warnings(action="ignore"):
        headers = [pydicom.dcmread(path, stop_before_pixels=True) for path in paths]
        # Some programs give every file a series of its own.
        if 1 < len({header.get("SeriesInstanceUID") for header in headers}) < len(headers):
            raise InputError("it holds more than one DICOM series; give each its own folder")
        places = np.array([header.get("ImagePositionPatient") or [0, 0, 0] for header in headers], float)
        numbers = [int(header.get("InstanceNumber") or 0) for header in headers]
    # Numbers give the direction of travel, and positions overrule them.
    order = np.argsort(numbers, kind="stable")
    direction = places[order[-1]] - places[order[0]]
    if not direction.any():
        if len(set(np.diff(sorted(numbers)))) > 1:
            raise InputError("its frames' numbers have a gap, so one is missing or doubled; export the series again")
        return [paths[index] for index in order], math.nan
    along_mm = places @ direction / np.linalg.norm(direction)
    steps_mm = np.diff(np.sort(along_mm))
    if np.ptp(steps_mm) > 0.5 * np.median(steps_mm):
        raise InputError("its frames are unevenly spaced, so one is missing or doubled; export the series again")
    return [paths[index] for index in np.argsort(along_mm)], 1000 * float(steps_mm.mean())


def _pixels(path: Path, header: pydicom.Dataset, frames: int, colours: Colours) -> Pixels:
    """Decoded a frame at a time, so that a colour volume is never held whole."""
    source: Path | pydicom.Dataset = header if "PixelData" in header else path
    if source is path and header.file_meta.TransferSyntaxUID.is_deflated:
        source = pydicom.dcmread(path)
    kind = header.PhotometricInterpretation
    decoded = (_grey(frame, kind, header, colours) for frame in iter_pixels(source))
    first = next(decoded)
    if frames == 1:
        return first.astype(first.dtype.newbyteorder("="), copy=False)[None]
    pixels = np.empty((frames, *first.shape), first.dtype.newbyteorder("="))
    pixels[0] = first
    for slot, frame in zip(pixels[1:], decoded, strict=True):
        slot[:] = frame
    return pixels


def _grey(frame: Pixels, kind: str, header: pydicom.Dataset, colours: Colours) -> Pixels:
    if kind == "PALETTE COLOR":
        frame = apply_color_lut(frame, header)
    if kind == "MONOCHROME1":
        return ~frame if header.PixelRepresentation else (2 ** int(header.BitsStored) - 1) - frame
    return colours(frame) if frame.ndim == 3 else frame


def _spacing_um(header: pydicom.Dataset) -> tuple[float, ...] | None:
    """Enhanced files keep the spacing in their functional groups, and others at the top level."""
    groups = [
        *header.get("SharedFunctionalGroupsSequence", []),
        *header.get("PerFrameFunctionalGroupsSequence", [])[:1],
    ]
    for place in (*(item for group in groups for item in group.get("PixelMeasuresSequence", [])), header):
        if place.get("PixelSpacing") and place["PixelSpacing"].VM == 2:
            frame_mm = place.get("SpacingBetweenSlices") or header.get("SpacingBetweenSlices") or math.nan
            return stated_spacing(*(1000 * float(mm) for mm in (*place.PixelSpacing, frame_mm)))
    return None

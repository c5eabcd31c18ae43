"""DICOM with one frame or many, including both kinds of VivoSight export."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import as_pixel_options, iter_pixels

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, stated_spacing, with_frame_scales
from skinoct.io.formats import dicom_codecs
from skinoct.io.kinds import has_dicom_preamble
from skinoct.io.options import ReadOptions
from skinoct.io.streaming import from_file, is_long
from skinoct.values import Pixels, ValueScale

dicom_codecs.register()

# A larger file is decoded straight from the disk, so that its bytes are never held beside its pixels.
READ_AT_ONCE_BYTES = 4 * 2**20
# A file with no preamble starts with an element of its meta information, or of the first group of its data.
FIRST_GROUPS = (b"\2\0", b"\10\0", b"\0\10")
PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# By (implicit VR, little endian), for a file that does not name its transfer syntax.
PLAIN_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    # pydicom's warnings quote header values, which can identify a patient.
    with warnings.catch_warnings(action="ignore"):
        header = _dataset(path, with_pixels=path.stat().st_size <= READ_AT_ONCE_BYTES)
        if "Rows" not in header or "Columns" not in header:
            raise InputError("this DICOM file holds no image, or is cut short; export it again")
        frames, samples = int(header.get("NumberOfFrames") or 1), header.get("SamplesPerPixel", 1)
        check_size(frames, header.Rows, header.Columns, samples * math.ceil(header.BitsAllocated / 8))
        dicom_codecs.check_supported(header.file_meta.TransferSyntaxUID)
        colour = samples > 1 or header.PhotometricInterpretation == "PALETTE COLOR"
        order, step_um = _frame_order(header, frames)
        mappings = [(None, False) if colour else _value_scale(header, frame) for frame in order]
        in_db = all(in_db for _, in_db in mappings)
        contents = Contents(
            _pixels(path, header, order, colours, in_db),
            "DICOM",
            _spacing_um(header, step_um),
            "db" if in_db else None,
            colour,
            bits=None if colour or "ModalityLUTSequence" in header else header.get("BitsStored"),
        )
        return with_frame_scales(contents, [scale for scale, _ in mappings])


def _dataset(path: Path, with_pixels: bool) -> pydicom.FileDataset:
    with path.open("rb") as file:
        if not (has_dicom_preamble(path) or file.read(2) in FIRST_GROUPS):
            raise InputError("it is not a DICOM file, whatever its name says; export it again")
    dataset = pydicom.dcmread(path, stop_before_pixels=not with_pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = PLAIN_SYNTAXES[dataset.original_encoding]  # type: ignore[index]
    return dataset


def in_series_order(paths: Sequence[Path]) -> tuple[list[Path], float]:
    """Files of one frame each, sorted by position or else by number, and the step between positions in µm."""
    with warnings.catch_warnings(action="ignore"):
        headers = [_dataset(path, with_pixels=False) for path in paths]
        # Some programs give every file a series of its own.
        if 1 < len({header.get("SeriesInstanceUID") for header in headers}) < len(headers):
            raise InputError("it holds more than one DICOM series; give each its own folder")
        places = np.array([_position(header, 0) or [0, 0, 0] for header in headers], float)
        numbers = [int(header.get("InstanceNumber") or 0) for header in headers]
    by_number = np.argsort(numbers, kind="stable")
    if not np.ptp(places, axis=0).any():
        if len(set(np.diff(sorted(numbers)))) > 1:
            raise InputError("its frames' numbers have a gap, so one is missing or doubled; export the series again")
        return [paths[index] for index in by_number], math.nan
    order, step_um = _by_position(places[by_number])
    if math.isnan(step_um):
        raise InputError("its frames are unevenly spaced, so one is missing or doubled; export the series again")
    return [paths[index] for index in by_number[order]], step_um


def _by_position(places_mm: Pixels) -> tuple[list[int], float]:
    """The frames' order, which is kept if it runs one way already, and their step in µm; NaN if that is uneven."""
    farthest = places_mm[np.linalg.norm(places_mm - places_mm[0], axis=1).argmax()] - places_mm[0]
    along_mm = places_mm @ farthest / np.linalg.norm(farthest)
    if (np.diff(along_mm) < 0).any():
        along_mm *= np.sign(farthest[np.abs(farthest).argmax()])
    steps_mm = np.diff(np.sort(along_mm))
    even = np.ptp(steps_mm) <= 0.5 * np.median(steps_mm)
    return np.argsort(along_mm, kind="stable").tolist(), 1000 * float(steps_mm.mean()) if even else math.nan


def _frame_order(header: pydicom.Dataset, frames: int) -> tuple[list[int], float | None]:
    """The step is None if the frames have no positions to give one."""
    positions = [_position(header, frame) for frame in range(frames)]
    if not all(positions) or not np.ptp(places := np.array(positions, float), axis=0).any():
        return list(range(frames)), None
    return _by_position(places)


def _position(header: pydicom.Dataset, frame: int) -> Sequence[float] | None:
    found = (place.get("ImagePositionPatient") for place in _places(header, frame, "PlanePositionSequence"))
    return next(filter(None, found), None)


def _places(header: pydicom.Dataset, frame: int, macro: str) -> Iterator[pydicom.Dataset]:
    """Where a frame's attributes can be: its own functional group, the shared one, and the top level."""
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for group in (*own, *header.get("SharedFunctionalGroupsSequence", []), header):
        yield from group.get(macro, [])
    yield header


def _value_scale(header: pydicom.Dataset, frame: int) -> tuple[ValueScale | None, bool]:
    """The frame's mapping, unless it changes nothing and names no unit; and whether it gives dB."""
    for place in _places(header, frame, "RealWorldValueMappingSequence"):
        if place.get("RealWorldValueSlope"):
            units = [str(code.get("CodeValue")).lower() for code in place.get("MeasurementUnitsCodeSequence", [])]
            return ValueScale(place.RealWorldValueSlope, place.get("RealWorldValueIntercept") or 0), "db" in units
    for place in _places(header, frame, "PixelValueTransformationSequence"):
        if place.get("RescaleSlope") or place.get("RescaleIntercept"):
            scale = ValueScale(float(place.get("RescaleSlope") or 1), float(place.get("RescaleIntercept") or 0))
            in_db = str(place.get("RescaleType")).strip().lower() == "db"
            return scale if in_db or scale != ValueScale(1, 0) else None, in_db
    return None, False


def _pixels(path: Path, header: pydicom.FileDataset, order: Sequence[int], colours: Colours, in_db: bool) -> Pixels:
    """Decoded a frame at a time, so that a colour volume is never held whole."""
    source: Path | pydicom.Dataset = header if "PixelData" in header else path
    if source is path and (header.file_meta.TransferSyntaxUID.is_deflated or not header.preamble):
        source = _dataset(path, with_pixels=True)
    if source is path and _is_long_and_plain(header, len(order)):
        decoded = _frame_decoder(path, header)
        return from_file(path, len(order), lambda at: _grey(decoded(order[at]), header, colours, in_db))
    pixels = None
    frames = iter_pixels(source, decoding_plugin=dicom_codecs.plugin_for(header.file_meta.TransferSyntaxUID))
    for slot, frame in zip(np.argsort(order), frames, strict=True):
        grey = _grey(frame, header, colours, in_db)
        if pixels is None:
            pixels = np.empty((len(order), *grey.shape), grey.dtype.newbyteorder("="))
        pixels[slot] = grey
    assert pixels is not None
    return pixels


def _is_long_and_plain(header: pydicom.FileDataset, frames: int) -> bool:
    """Compressed frames take so long to decode that it is done once."""
    bytes_per_pixel = header.get("SamplesPerPixel", 1) * header.BitsAllocated // 8
    plain = not header.file_meta.TransferSyntaxUID.is_compressed
    return plain and is_long((frames, header.Rows, header.Columns), bytes_per_pixel)


def _frame_decoder(path: Path, header: pydicom.FileDataset) -> Callable[[int], Pixels]:
    """`pixel_array` would parse the header again for each frame."""
    whole = pydicom.dcmread(path, defer_size=0, specific_tags=list(PIXEL_KEYWORDS))
    keyword = next(each for each in PIXEL_KEYWORDS if each in whole)
    element = whole.get_item(keyword, keep_deferred=True)
    assert isinstance(element, RawDataElement)
    decoder = get_decoder(header.file_meta.TransferSyntaxUID)
    options = as_pixel_options(header, pixel_keyword=keyword, pixel_vr=element.VR)

    def decoded(frame: int) -> Pixels:
        with path.open("rb") as file:
            file.seek(element.value_tell)
            return decoder.as_array(file, index=frame, **options)[0]

    return decoded


def _grey(frame: Pixels, header: pydicom.Dataset, colours: Colours, in_db: bool) -> Pixels:
    kind = header.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        frame = apply_color_lut(frame, header)
    if frame.ndim == 3:
        return colours(frame)
    if "ModalityLUTSequence" in header:
        frame = apply_modality_lut(frame, header)
        return ~frame if kind == "MONOCHROME1" else frame
    # Values in dB are what they are, however a viewer is asked to show them.
    if kind == "MONOCHROME1" and not in_db:
        return ~frame if header.PixelRepresentation else (2 ** int(header.BitsStored) - 1) - frame
    return frame


def _spacing_um(header: pydicom.Dataset, by_position_um: float | None) -> tuple[float, ...] | None:
    for place in _places(header, 0, "PixelMeasuresSequence"):
        if place.get("PixelSpacing") and place["PixelSpacing"].VM == 2:
            stated_mm = place.get("SpacingBetweenSlices") or header.get("SpacingBetweenSlices") or math.nan
            frame_um = 1000 * float(stated_mm) if by_position_um is None else by_position_um
            return stated_spacing(1000 * float(place.PixelSpacing[0]), 1000 * float(place.PixelSpacing[1]), frame_um)
    return None

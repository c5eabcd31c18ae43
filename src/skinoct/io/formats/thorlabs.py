"""Thorlabs' .oct: a ZIP of a header and the processed intensity in dB and, in its speckle mode, the variance."""

import math
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from skinoct.calibration import DepthBasis
from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, stated_spacing
from skinoct.io.options import ReadOptions
from skinoct.values import Pixels

MAX_HEADER_BYTES = 16 * 2**20
INTENSITY, VARIANCE = "data/intensity.data", "data/variance.data"
# Two statements of the depth step differ by the refractive index if they do so to within this.
TOLERANCE = 0.01


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError("it is not a Thorlabs file; Bioptigen's and Optovue's .oct are not read, so export a TIFF")
    with zipfile.ZipFile(path) as archive:
        members = {_plain(member.filename): member for member in archive.infolist()}
        if "header.xml" not in members or members["header.xml"].file_size > MAX_HEADER_BYTES:
            raise InputError("it has no Header.xml that a Thorlabs scanner would write; export it again")
        header = ElementTree.fromstring(archive.read(members["header.xml"]))
        listed = {_plain(each.text or ""): each for each in header.iterfind("DataFiles/DataFile")}
        if INTENSITY not in listed or INTENSITY not in members:
            raise InputError("it holds raw spectra only; open it in ThorImageOCT and save it with the processed data")
        layout = listed[INTENSITY].attrib
        pixels, flow, refused = _image(archive, members[INTENSITY], layout), None, ""
        if VARIANCE in listed:
            with suppress(InputError, LookupError, ValueError, zipfile.BadZipFile, zlib.error):
                flow = _image(archive, members[VARIANCE], layout | listed[VARIANCE].attrib)
            if flow is None or flow.shape != pixels.shape:
                flow, refused = None, "its speckle variance is damaged, or not the size of its intensity"

    depth_um, lateral_um, frame_um = (_steps_um(header, layout, axis) for axis in "ZXY")
    spacing_um = stated_spacing(*(next(iter(steps), math.nan) for steps in (depth_um, lateral_um, frame_um)))
    index = _number(header, "Acquisition/RefractiveIndex")
    depth = _basis(depth_um, index)
    stated_index = index if depth != "as_stated" and index != 1 else None
    contents = Contents(pixels, "Thorlabs", spacing_um, "db", depth=depth, refractive_index=stated_index)
    return replace(contents, flow=flow, flow_source="variance", refused_flow=refused)


def _image(archive: zipfile.ZipFile, member: zipfile.ZipInfo, layout: dict[str, str]) -> Pixels:
    rows, columns = int(layout["SizeZ"]), int(layout["SizeX"])
    if layout.get("BytesPerPixel", "4") != "4" or min(rows, columns) < 1:
        raise InputError("its intensity is not an image of 32-bit numbers; export it again")
    frames, rest = divmod(member.file_size, 4 * rows * columns)
    check_size(frames, rows, columns, 4)
    if rest or frames < max(int(layout.get("SizeY") or 1), 1):
        raise InputError("its intensity does not have the size that its header states; export it again")
    pixels = np.empty((frames, rows, columns), np.float32)
    with archive.open(member) as data:
        for frame in pixels:
            frame[:] = np.frombuffer(data.read(frame.nbytes), "<f4").reshape(columns, rows).T
    return pixels


def _plain(name: str) -> str:
    return name.strip().replace("\\", "/").lower()


def _number(header: ElementTree.Element, place: str) -> float:
    return float((header.findtext(place) or "").strip().replace(",", ".") or "nan")


def _steps_um(header: ElementTree.Element, layout: dict[str, str], axis: str) -> list[float]:
    """Each statement of an axis's step, the most direct first."""
    spans_mm = (
        (_number(header, f"Image/PixelSpacing/Size{axis}"), 1.0),
        (_number(header, f"Image/PixelSpacing/Spacing{axis}"), 1.0),
        (_number(header, f"Image/SizeReal/Size{axis}"), _number(header, f"Image/SizePixel/Size{axis}")),
        (float(layout.get(f"Range{axis}") or "nan"), float(layout.get(f"Size{axis}") or "nan")),
    )
    return [1000 * span / count for span, count in spans_mm if span > 0 and count > 0]


def _basis(steps_um: list[float], index: float) -> DepthBasis:
    """What the first of `steps_um` is. With an index set, only a second step that differs by it can tell."""
    if index == 1:
        return "optical"
    for other in steps_um[1:]:
        if math.isclose(steps_um[0], other * index, rel_tol=TOLERANCE):
            return "optical"
        if math.isclose(steps_um[0] * index, other, rel_tol=TOLERANCE):
            return "tissue"
    return "as_stated"

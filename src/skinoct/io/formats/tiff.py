"""TIFF images and stacks, calibrated as ImageJ, OME or myOCT write them."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from skinoct import cores
from skinoct.errors import InputError
from skinoct.io.colour import is_a_picture
from skinoct.io.contents import Colours, Contents, check_size, damage_is_an_error, stated_spacing, um_per
from skinoct.io.formats import myoct
from skinoct.io.options import ReadOptions
from skinoct.io.streaming import at_offsets, back_to_back, is_long
from skinoct.scan import Scan
from skinoct.values import Pixels, ValueScale, as_frames


def read(path: Path, options: ReadOptions, colours: Colours) -> Contents:
    with damage_is_an_error("tifffile", _is_damage), tifffile.TiffFile(path, _multifile=False) as tiff:
        page = tiff.pages.first
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise InputError("its kind of compression is not supported; export it uncompressed")
        pixels, colour = _pixels(tiff, options, colours)
        # myOCT also writes an ImageJ description, with no calibration in it.
        if contents := myoct.described(path, page, pixels):
            return contents
        if tiff.is_imagej:
            contents = _imagej(tiff, pixels, colour)
        elif tiff.is_ome:
            spacing_um = _ome_spacing(str(tiff.ome_metadata), pixels.shape[1:])
            contents = Contents(pixels, "OME-TIFF", spacing_um, from_colour=colour)
        else:
            return Contents(pixels, "TIFF", from_colour=colour)
        if not options.axes and _holds_channels(tiff, contents):
            raise InputError(
                "it holds channels; save the structure alone, or add --axes frame,depth,lateral for frames"
            )
        return contents


def _holds_channels(tiff: tifffile.TiffFile, contents: Contents) -> bool:
    """Scripts often save frames as channels. A few of them are taken at their word, unless they have a frame step."""
    few = 2 <= len(contents.pixels) <= 4 and max(tiff.series, key=lambda series: series.size).axes.startswith("C")
    composite = (tiff.imagej_metadata or {}).get("mode") in ("composite", "color")
    return few and (composite or len(contents.spacing_um or ()) == 2)


def frames_are_channels(path: Path) -> bool:
    with tifffile.TiffFile(path, _multifile=False) as tiff:
        return max(tiff.series, key=lambda series: series.size).axes.startswith("C")


def write_scan(path: Path, scan: Scan) -> None:
    """Save a scan as an ImageJ stack, which `read` opens with its calibration."""
    calibration = scan.calibration
    notes: dict[str, object] = {"skinoct_despeckle": calibration.despeckle, "skinoct_depth": calibration.depth}
    if calibration.depth != "as_stated":
        notes["skinoct_index"] = calibration.refractive_index
    if calibration.intensity:
        notes["skinoct_intensity"] = calibration.intensity
    write(path, scan.pixels, scan.spacing_um, notes)


def write(
    path: Path,
    pixels: Pixels,
    spacing_um: Sequence[float] | None,
    notes: Mapping[str, object] | None = None,
    compress: bool = False,
) -> None:
    """An ImageJ stack, which Fiji opens with its spacing: down, across, and from plane to plane."""
    metadata, resolution = {"axes": "ZYX", **(notes or {})}, None
    if spacing_um:
        resolution = (1 / spacing_um[1], 1 / spacing_um[0])
        metadata |= {"unit": "um"} | ({"spacing": spacing_um[2]} if len(spacing_um) > 2 else {})
    frames, dtype = as_frames(pixels), pixels.dtype if pixels.dtype in (np.uint8, np.uint16) else np.float32
    tifffile.imwrite(
        path,
        cores.in_order(lambda at: frames[at].astype(dtype, copy=False), range(len(frames))),
        shape=frames.shape,
        dtype=dtype,
        imagej=True,
        resolution=resolution,
        metadata=metadata,
        compression="zlib" if compress else None,
    )


def _imagej(tiff: tifffile.TiffFile, pixels: Pixels, colour: bool) -> Contents:
    metadata = tiff.imagej_metadata or {}
    return Contents(
        pixels,
        "ImageJ TIFF",
        _imagej_spacing(tiff),
        "db" if str(metadata.get("vunit")).lower() == "db" else metadata.get("skinoct_intensity"),
        colour,
        depth=metadata.get("skinoct_depth", "as_stated"),
        refractive_index=metadata.get("skinoct_index"),
        value_scale=_imagej_scale(metadata),
        despeckle=str(metadata.get("skinoct_despeckle") or "none"),
    )


def _imagej_scale(metadata: Mapping[str, Any]) -> ValueScale | None:
    """ImageJ's calibration function. It keeps signed 16-bit pixels with one, too."""
    if "cf" not in metadata:
        return None
    if metadata["cf"] != 0:
        raise InputError("its values have a calibration that is not a straight line; save it as 32-bit in ImageJ")
    return ValueScale(float(metadata.get("c1", 1)), float(metadata.get("c0", 0)))


def _is_damage(record: logging.LogRecord) -> bool:
    """tifffile only logs a broken chain of pages, and returns the frames before the break as if they were all."""
    return record.levelno >= logging.ERROR or "corrupt" in record.getMessage()


def _pixels(tiff: tifffile.TiffFile, options: ReadOptions, colours: Colours) -> tuple[Pixels, bool]:
    # A stack that was written a page at a time has a series for each page. Smaller series are previews.
    first = max(tiff.series, key=lambda series: series.size)
    stack = [series for series in tiff.series if (series.shape, series.dtype) == (first.shape, first.dtype)]
    page = first.keyframe
    frames = len(stack) * first.size // page.size
    check_size(frames, page.imagelength, page.imagewidth, page.nbytes // (page.imagelength * page.imagewidth))
    if sum(size > 1 for size in first.shape) - (page.samplesperpixel > 1) > 3:
        raise InputError(f"it has the axes {first.axes} {first.shape}; save one channel and time point as a stack")
    if (long := _streamed(tiff, stack, frames)) is not None:
        return long, False

    pixels = first.asarray() if len(stack) == 1 else np.stack([series.asarray() for series in stack])
    planes, _, rows, columns, samples = page.shaped
    pixels = np.moveaxis(pixels.reshape(-1, planes, rows, columns, samples), 1, -1).reshape(frames, rows, columns, -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None and not tiff.is_imagej:
        return colours(page.colormap.T)[pixels[..., 0]], True
    # Unless it is told otherwise, tifffile saves three or four grey frames as the planes of one colour picture.
    if frames == 1 and planes in (3, 4) and (len(options.axis_names) == 3 or not is_a_picture(pixels[0])):
        if pixels.dtype == np.uint8 and not options.axes:
            raise InputError(
                f"its {planes} planes could be colours or frames; for frames, add --axes frame,depth,lateral"
            )
        return np.moveaxis(pixels[0], -1, 0), False
    colour = page.samplesperpixel > 1
    pixels = colours(pixels) if colour else pixels[..., 0]
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u" and not tiff.is_imagej:
        return ~pixels, colour
    return pixels, colour


def _streamed(tiff: tifffile.TiffFile, stack: Sequence[tifffile.TiffPageSeries], frames: int) -> Pixels | None:
    """None unless it is a long stack of plain grey pages."""
    first, path = stack[0], Path(tiff.filehandle.path)
    page, dtype = first.keyframe, first.dtype.newbyteorder(tiff.byteorder)
    plain = page.is_final and page.photometric == tifffile.PHOTOMETRIC.MINISBLACK
    if not (plain and is_long((frames, *page.shape), dtype.itemsize)):
        return None
    # ImageJ lists only the first page of a very long stack.
    if len(stack) == 1 and first.dataoffset is not None:
        return back_to_back(path, first.dataoffset, (frames, *page.shape), dtype)
    pages = [each and each.aspage() for series in stack for each in series]
    offsets = [each.dataoffsets[0] for each in pages if each and each.is_final]
    return at_offsets(path, offsets, page.shape, dtype) if len(offsets) == frames else None


def _imagej_spacing(tiff: tifffile.TiffFile) -> tuple[float, ...] | None:
    metadata = tiff.imagej_metadata or {}
    across, down = tiff.pages.first.resolution
    if not across or not down or "XResolution" not in tiff.pages.first.tags:
        return None
    unit = metadata.get("unit")
    # With the unit in µm or absent, ImageJ takes a resolution that is tagged in cm as pixels per cm.
    in_cm = tiff.pages.first.resolutionunit == tifffile.RESUNIT.CENTIMETER and (unit is None or um_per(unit) == 1)
    return stated_spacing(
        um_per("cm" if in_cm else metadata.get("yunit", unit)) / down,
        um_per("cm" if in_cm else unit) / across,
        um_per(metadata.get("zunit", unit)) * float(metadata.get("spacing", math.nan)),
    )


def _ome_spacing(xml: str, size: tuple[int, ...]) -> tuple[float, ...] | None:
    """Of the image with this (rows, columns): a file may hold a preview too."""
    images = (each.attrib for each in ElementTree.fromstring(xml).iterfind(".//{*}Pixels"))
    sizes = next((each for each in images if (int(each["SizeY"]), int(each["SizeX"])) == size), {})
    keys = ("PhysicalSizeY", "PhysicalSizeX", "PhysicalSizeZ")
    return stated_spacing(*(float(sizes.get(key, "nan")) * um_per(sizes.get(f"{key}Unit", "um")) for key in keys))

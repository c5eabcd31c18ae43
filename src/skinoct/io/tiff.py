"""TIFF images and stacks, calibrated as ImageJ, OME or myOCT write them."""

import json
import logging
import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from skinoct.errors import InputError
from skinoct.io.contents import Colours, Contents, check_size, damage_is_an_error, stated_spacing, um_per
from skinoct.io.reading import Reading
from skinoct.scan import Pixels, Scan


def read(path: Path, reading: Reading, colours: Colours) -> Contents:
    with damage_is_an_error("tifffile", _is_damage), tifffile.TiffFile(path, _multifile=False) as tiff:
        page = tiff.pages.first
        pixels, colour = _pixels(tiff, colours)
        # myOCT also writes an ImageJ description, with no calibration in it.
        if page.software.startswith("{") and '"clim"' in page.software:
            return _myoct(pixels, json.loads(page.software))
        if tiff.is_imagej:
            contents = _imagej(tiff, pixels, colour)
        elif tiff.is_ome:
            spacing_um = _ome_spacing(str(tiff.ome_metadata), pixels.shape[1:])
            contents = Contents(pixels, "OME-TIFF", spacing_um, from_colour=colour)
        else:
            return Contents(pixels, "TIFF", from_colour=colour)
        if not reading.axes and _holds_channels(tiff, contents):
            raise InputError(
                "it holds channels; save the structure alone, or add --axes frame,depth,lateral for frames"
            )
        return contents


def _holds_channels(tiff: tifffile.TiffFile, contents: Contents) -> bool:
    """Scripts often save frames as channels. A few of them are taken at their word, unless they have a frame step."""
    few = 2 <= len(contents.pixels) <= 4 and max(tiff.series, key=lambda series: series.size).axes.startswith("C")
    composite = (tiff.imagej_metadata or {}).get("mode") in ("composite", "color")
    return few and (composite or len(contents.spacing_um or ()) == 2)


def write(path: Path, scan: Scan, compress: bool = False) -> None:
    """Save a scan as an ImageJ stack, which `read` and Fiji both open with its spacing."""
    steps = scan.calibration
    metadata: dict[str, Any] = {"axes": "ZYX", "skinoct_despeckle": steps.despeckle, "skinoct_depth": steps.depth}
    if steps.depth != "as_stated":
        metadata["skinoct_index"] = steps.refractive_index
    if steps.intensity:
        metadata["skinoct_intensity"] = steps.intensity
    resolution = None
    if scan.spacing_um:
        resolution = (1 / scan.spacing_um[1], 1 / scan.spacing_um[0])
        metadata |= {"unit": "um"} | ({"spacing": scan.spacing_um[2]} if len(scan.spacing_um) > 2 else {})
    pixels = scan.pixels if scan.pixels.dtype in (np.uint8, np.uint16) else scan.pixels.astype(np.float32, copy=False)
    tifffile.imwrite(
        path, pixels, imagej=True, resolution=resolution, metadata=metadata, compression="zlib" if compress else None
    )


def _imagej(tiff: tifffile.TiffFile, pixels: Pixels, colour: bool) -> Contents:
    metadata = tiff.imagej_metadata or {}
    return Contents(
        pixels,
        "ImageJ TIFF",
        _imagej_spacing(tiff),
        metadata.get("skinoct_intensity"),
        colour,
        depth=metadata.get("skinoct_depth", "as_stated"),
        refractive_index=metadata.get("skinoct_index"),
        despeckle=str(metadata.get("skinoct_despeckle") or "none"),
    )


def _myoct(pixels: Pixels, header: dict[str, Any]) -> Contents:
    """The values 1 to 65535 span `clim` in dB."""
    spacing_um = _myoct_spacing(header["metadata"])
    if pixels.dtype != np.uint16 or np.size(header["clim"]) != 2:
        return Contents(pixels, "myOCT TIFF", spacing_um)
    low, high = sorted(map(float, header["clim"]))
    step = (high - low) / 65534
    return Contents(pixels, "myOCT TIFF", spacing_um, "db", db_scale=(step, low - step))


def _is_damage(record: logging.LogRecord) -> bool:
    """tifffile only logs a broken chain of pages, and returns the frames before the break as if they were all."""
    return record.levelno >= logging.ERROR or "corrupt" in record.getMessage()


def _pixels(tiff: tifffile.TiffFile, colours: Colours) -> tuple[Pixels, bool]:
    # A stack that was written a page at a time has a series for each page. Smaller series are previews.
    first = max(tiff.series, key=lambda series: series.size)
    stack = [series for series in tiff.series if (series.shape, series.dtype) == (first.shape, first.dtype)]
    page = first.keyframe
    frames = len(stack) * first.size // page.size
    check_size(frames, page.imagelength, page.imagewidth, page.nbytes // (page.imagelength * page.imagewidth))
    if sum(size > 1 for size in first.shape) - (page.samplesperpixel > 1) > 3:
        raise InputError(f"it has the axes {first.axes} {first.shape}; save one channel and time point as a stack")

    pixels = first.asarray() if len(stack) == 1 else np.stack([series.asarray() for series in stack])
    planes, _, rows, columns, samples = page.shaped
    pixels = np.moveaxis(pixels.reshape(-1, planes, rows, columns, samples), 1, -1).reshape(frames, rows, columns, -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None and not tiff.is_imagej:
        return colours(page.colormap.T)[pixels[..., 0]], True
    colour = page.samplesperpixel > 1
    pixels = colours(pixels) if colour else pixels[..., 0]
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u" and not tiff.is_imagej:
        return ~pixels, colour
    return pixels, colour


def _imagej_spacing(tiff: tifffile.TiffFile) -> tuple[float, ...] | None:
    metadata = tiff.imagej_metadata or {}
    across, down = tiff.pages.first.resolution
    if not across or not down or "XResolution" not in tiff.pages.first.tags:
        return None
    unit = metadata.get("unit")
    return stated_spacing(
        um_per(metadata.get("yunit", unit)) / down,
        um_per(unit) / across,
        um_per(metadata.get("zunit", unit)) * float(metadata.get("spacing", math.nan)),
    )


def _ome_spacing(xml: str, size: tuple[int, ...]) -> tuple[float, ...] | None:
    """Of the image with this (rows, columns): a file may hold a preview too."""
    images = (each.attrib for each in ElementTree.fromstring(xml).iterfind(".//{*}Pixels"))
    sizes = next((each for each in images if (int(each["SizeY"]), int(each["SizeX"])) == size), {})
    keys = ("PhysicalSizeY", "PhysicalSizeX", "PhysicalSizeZ")
    return stated_spacing(*(float(sizes.get(key, "nan")) * um_per(sizes.get(f"{key}Unit", "um")) for key in keys))


def _myoct_spacing(axes: dict[str, Any]) -> tuple[float, ...] | None:
    def step_um(name: str) -> float:
        axis = axes.get(name) or {}
        values = np.ravel(axis.get("values", []))
        unit = str(axis.get("units")).split(" ")[0]
        return float(np.ptp(values)) / (len(values) - 1) * um_per(unit) if len(values) > 1 else math.nan

    return stated_spacing(*map(step_um, "zxy")) if isinstance(axes, dict) else None

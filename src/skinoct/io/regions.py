"""Regions that people drew: ImageJ ROIs, LabelMe shapes, masks, and tables of rectangles."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from roifile import ROI_TYPE

from skinoct.errors import InputError
from skinoct.files import naming_the_file
from skinoct.io.labels import imagej, labelme
from skinoct.io.labels.mask import MAX_CLASSES, load_mask
from skinoct.io.labels.shapes import Drawing, Image, Shape
from skinoct.measurement.regions import Region, filled
from skinoct.tables import typed

ALIASES = {"x": "left", "y": "top", "w": "width", "h": "height", "label": "class"}
RECTANGLE = ("top", "left", "height", "width")
MAX_REGIONS = 100_000


def read_regions(path: Path, shape: Shape, scan_file: Path | None = None) -> list[Region]:
    """An outline is cut to the picture. Its name is its class."""
    readers = {".roi": _imagej, ".zip": _imagej, ".json": _labelme, **dict.fromkeys(typed.EXTENSIONS, _rectangles)}
    with naming_the_file(path):
        regions = list(readers.get(path.suffix.lower(), _mask)(path, Image(shape, scan_file)))
        if not regions:
            raise InputError("it holds no area; draw rectangles, ovals or outlines, not lines")
    return regions


def _imagej(path: Path, image: Image) -> Iterator[Region]:
    for roi, frame in imagej.drawn(path, image, (*imagej.AREAS, ROI_TYPE.OVAL), "a region is an area"):
        # The ROI Manager names an ROI by its place, and adds a number to a name that it has already.
        label = re.sub(r"^[\d-]+$|-\d+$", "", roi.name)
        yield Region.of_mask(filled(imagej.outlines(roi), image.shape[1:]), frame, label)


def _labelme(path: Path, image: Image) -> Iterator[Region]:
    for label, drawn in labelme.shapes(path, image.shape, (*labelme.OUTLINES, "mask")):
        yield Region.of_mask(filled([drawn.points], image.shape[1:]) if isinstance(drawn, Drawing) else drawn, 0, label)


def _mask(path: Path, image: Image) -> Iterator[Region]:
    """Each connected patch is a region. In a mask of several values, the value is its class."""
    pixels = load_mask(path, image)
    values = np.unique(pixels)[1:]
    if len(values) > 5 * MAX_CLASSES:
        raise InputError("it has too many grey levels for a mask; save it as PNG or TIFF, without soft edges")
    for frame, picture in enumerate(pixels):
        for value in values:
            count, patches, boxes, _ = cv2.connectedComponentsWithStats((picture == value).astype(np.uint8))
            if count > MAX_REGIONS:
                raise InputError(f"it has more than the limit of {MAX_REGIONS:,} patches")
            for patch, (left, top, width, height, _) in enumerate(boxes.tolist()[1:], 1):
                mask = patches[top : top + height, left : left + width] == patch
                yield Region(frame, top, left, height, width, mask, f"{value:g}" if len(values) > 1 else "")


def _rectangles(path: Path, image: Image) -> Iterator[Region]:
    for row in typed.read_table(path, ALIASES, [(name,) for name in RECTANGLE]):
        if not row.text("frame") and image.shape[0] > 1:
            raise row.error("its scan is a volume; give a frame, counted from 0")
        numbers = [row.number("frame") if row.text("frame") else 0.0, *map(row.number, RECTANGLE)]
        if not all(number.is_integer() for number in numbers):
            raise row.error(f"its {', '.join(RECTANGLE)} must be whole numbers of pixels")
        frame, top, left, height, width = map(int, numbers)
        yield Region(frame, top, left, height, width, label=row.text("class"))

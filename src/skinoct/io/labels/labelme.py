"""LabelMe's JSON. Its embedded copy of the image can be stale, and is ignored."""

import base64
import io
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from skinoct.errors import InputError
from skinoct.io.labels.shapes import Drawing, Image, Shape, check_same_size, ellipse, from_drawings, say_unused
from skinoct.layers import Depths

OUTLINES, LINES = ("polygon", "rectangle", "oriented_rectangle", "circle"), ("line", "linestrip")
# A shape's label, and its outline or the pixels that it covers.
Labelled = tuple[str, Drawing | NDArray[np.bool_]]


def read(path: Path, image: Image, boundary: str | None) -> Depths:
    found = shapes(path, image.shape, ("polygon", "rectangle", "oriented_rectangle", "mask", *LINES))
    drawings = [drawn if isinstance(drawn, Drawing) else _outline(label, drawn) for label, drawn in found]
    return from_drawings(path, drawings, image.shape, boundary)


def shapes(path: Path, shape: Shape, kinds: tuple[str, ...]) -> Iterator[Labelled]:
    document = json.loads(path.read_bytes())
    if shape[0] > 1:
        raise InputError("LabelMe labels one picture, but its image is a volume; use an ImageJ RoiSet")
    check_same_size((1, document.get("imageHeight") or shape[1], document.get("imageWidth") or shape[2]), shape)
    unused = []
    for drawn in document["shapes"]:
        label, kind = str(drawn["label"]), drawn.get("shape_type") or "polygon"
        points = np.array(drawn["points"], float)
        if kind not in kinds:
            unused.append(label)
            continue
        if kind == "mask":
            yield label, _mask(drawn["mask"], points.min(axis=0), shape)
            continue
        if kind == "rectangle":
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
            points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        elif kind == "circle":
            radius = np.linalg.norm(points[1] - points[0])
            points = ellipse(*(points[0] - radius), *(points[0] + radius))
        yield label, Drawing(label, 0, points, closed=kind not in LINES)
    say_unused(path, unused, f"only shapes of the kinds {', '.join(kinds)} are")


def _mask(encoded: str, corner: Depths, shape: Shape) -> NDArray[np.bool_]:
    """LabelMe keeps a PNG of the shape's bounding box."""
    whole = PIL.Image.new("1", (shape[2], shape[1]))
    with PIL.Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as box:
        whole.paste(PIL.Image.fromarray(np.asarray(box.convert("L")) > 0), (int(corner[0]), int(corner[1])))
    return np.asarray(whole)


def _outline(label: str, mask: NDArray[np.bool_]) -> Drawing:
    columns = np.flatnonzero(mask.any(axis=0))
    top, bottom = mask.argmax(axis=0)[columns], len(mask) - mask[::-1].argmax(axis=0)[columns]
    return Drawing(label, 0, np.c_[np.r_[columns, columns[::-1]] + 0.5, np.r_[top, bottom[::-1]]], closed=True)

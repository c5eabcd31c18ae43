"""LabelMe's JSON. Its embedded copy of the image can be stale, and is ignored."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skinoct.errors import InputError
from skinoct.io.labels.shapes import Drawing, Shape, check_same_size, ellipse, from_drawings
from skinoct.layers import Depths


def read(path: Path, shape: Shape, boundary: str | None) -> Depths:
    return from_drawings(drawings(path, shape, circles=False), shape, boundary)


def drawings(path: Path, shape: Shape, circles: bool = True) -> Iterator[Drawing]:
    document = json.loads(path.read_bytes())
    if shape[0] > 1:
        raise InputError("LabelMe labels one picture, but its image is a volume; use an ImageJ RoiSet")
    check_same_size((1, document.get("imageHeight") or shape[1], document.get("imageWidth") or shape[2]), shape)
    for drawn in document["shapes"]:
        kind, points = drawn.get("shape_type") or "polygon", np.array(drawn["points"], float)
        if kind == "rectangle":
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
            points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        elif kind == "circle" and circles:
            radius = np.linalg.norm(points[1] - points[0])
            points = ellipse(*(points[0] - radius), *(points[0] + radius))
        elif kind not in ("polygon", "line", "linestrip"):
            continue
        yield Drawing(drawn["label"], 0, points, closed=not kind.startswith("line"))

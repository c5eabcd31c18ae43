"""LabelMe's JSON. Its embedded copy of the image can be stale, and is ignored."""

import json
from pathlib import Path

import numpy as np

from skinoct.io.labels.shapes import Drawing, Shape, check_same_size, from_drawings
from skinoct.layers import Depths


def read(path: Path, shape: Shape, boundary: str | None) -> Depths:
    document = json.loads(path.read_bytes())
    check_same_size((1, document.get("imageHeight") or shape[1], document.get("imageWidth") or shape[2]), shape)
    drawings = []
    for drawn in document["shapes"]:
        kind, points = drawn.get("shape_type") or "polygon", np.array(drawn["points"], float)
        if kind == "rectangle":
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
            points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        if kind in ("polygon", "rectangle", "line", "linestrip"):
            drawings.append(Drawing(drawn["label"], 0, points, closed=not kind.startswith("line")))
    return from_drawings(drawings, shape, boundary)

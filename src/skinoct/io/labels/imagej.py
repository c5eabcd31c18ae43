"""ImageJ ROIs and RoiSets."""

import zipfile
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from skinoct.errors import InputError
from skinoct.io.contents import damage_is_an_error
from skinoct.io.labels.shapes import Drawing, Shape, from_drawings
from skinoct.io.table import MAX_BYTES
from skinoct.layers import Depths

LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT)


def read(path: Path, shape: Shape, boundary: str | None) -> Depths:
    drawings = []
    for roi in rois(path):
        if roi.roitype not in (*LINES, *AREAS) or roi.text:
            continue
        position, frame = _position(roi), frame_of(roi, shape)
        for points in roi.coordinates(multi=True):
            # A line's whole coordinates are pixel centres, and an area's are pixel corners.
            line = roi.roitype in LINES
            drawings.append((position, Drawing(roi.name, frame, np.asarray(points, float) + 0.5 * line, not line)))
    if shape[0] == 1 and len({position for position, _ in drawings if position}) > 1:
        raise InputError("it labels several slices, but its image has one")
    return from_drawings((drawing for _, drawing in drawings), shape, boundary)


def _position(roi: ImagejRoi) -> int:
    return roi.position or max(roi.z_position, roi.t_position)


def frame_of(roi: ImagejRoi, shape: Shape) -> int:
    """A B-scan saved from a stack keeps its ROIs' old slice numbers, which are then ignored."""
    if not _position(roi) and shape[0] > 1:
        raise InputError(f"the ROI {roi.name!r} is on no slice of the stack; set its position in ImageJ")
    return _position(roi) - 1 if shape[0] > 1 else 0


@damage_is_an_error("roifile", lambda record: True)
def rois(path: Path) -> list[ImagejRoi]:
    if path.suffix.lower() == ".roi":
        return [ImagejRoi.frombytes(path.read_bytes())]
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith(".roi") and "._" not in each.filename]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"it unpacks to more than the size limit of {MAX_BYTES // 2**20} MiB")
        return [ImagejRoi.frombytes(archive.read(member)) for member in members]

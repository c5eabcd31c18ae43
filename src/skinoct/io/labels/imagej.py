"""ImageJ ROIs and RoiSets."""

import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from skinoct.errors import InputError
from skinoct.io.contents import damage_is_an_error
from skinoct.io.formats.tiff import frames_are_channels
from skinoct.io.kinds import READERS
from skinoct.io.labels.shapes import Drawing, Image, ellipse, from_drawings, say_unused
from skinoct.layers import Depths, Floats
from skinoct.tables.typed import MAX_BYTES

LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT)
POINTS_PER_KNOT = 32


def read(path: Path, image: Image, boundary: str | None) -> Depths:
    found = drawn(path, image, (*LINES, *AREAS), "a boundary is a line or an outline")
    if image.shape[0] == 1 and len({_position(roi, by_channel=False) for roi, _ in found} - {0}) > 1:
        raise InputError("it labels several slices, but its image has one")
    drawings = []
    for roi, frame in found:
        # A line's whole coordinates are pixel centres, and an area's are pixel corners.
        line = roi.roitype in LINES
        drawings += [Drawing(roi.name, frame, points + (0.5 if line else 0), not line) for points in outlines(roi)]
    return from_drawings(path, drawings, image.shape, boundary)


def straight_lines(path: Path, image: Image) -> list[Drawing]:
    """Each ROI as the two ends of a line. A file that holds anything else is refused, so that none is passed over."""
    if others := [roi.name for roi in rois(path) if roi.roitype != ROI_TYPE.LINE]:
        raise InputError(f"the ROI {others[0]!r} is not a straight line; save only the lines from ImageJ")
    if not (found := drawn(path, image, [ROI_TYPE.LINE], "")):
        raise InputError("it holds no ROI")
    if image.shape[0] == 1 and len({_position(roi, by_channel=False) for roi, _ in found} - {0}) > 1:
        raise InputError("it has lines on several slices, but this scan has one")
    # A line's whole coordinates are pixel centres, and ImageJ lets it end on the picture's far edge.
    ends = [(np.array([(roi.x1, roi.y1), (roi.x2, roi.y2)]) + 0.5, roi.name, frame) for roi, frame in found]
    size = np.array(image.shape[:0:-1])
    return [
        Drawing(name, frame, np.where(points <= size + 0.5, np.minimum(points, size), points), False)
        for points, name, frame in ends
    ]


def drawn(path: Path, image: Image, kinds: Collection[ROI_TYPE], why_not: str) -> list[tuple[ImagejRoi, int]]:
    """The ROIs of these `kinds`, each with its frame. A B-scan saved from a stack keeps its ROIs' old slice numbers."""
    every = rois(path)
    say_unused(path, [roi.name for roi in every if roi.roitype not in kinds or roi.text], why_not)
    used = [roi for roi in every if roi.roitype in kinds and not roi.text]
    if image.shape[0] == 1:
        return [(roi, 0) for roi in used]
    by_channel = max((max(roi.z_position, roi.t_position) for roi in used), default=0) <= 1
    if image.file:
        by_channel = READERS.get(image.file.suffix.lower()) == "tiff" and frames_are_channels(image.file)
    for roi in used:
        if not _position(roi, by_channel):
            raise InputError(f"the ROI {roi.name!r} is on no slice of the stack; set its position in ImageJ")
    return [(roi, _position(roi, by_channel) - 1) for roi in used]


def _position(roi: ImagejRoi, by_channel: bool) -> int:
    return roi.position or max(roi.z_position, roi.t_position, roi.c_position if by_channel else 0)


def outlines(roi: ImagejRoi) -> list[Floats]:
    """As ImageJ draws them. Of a spline, an oval or a rounded rectangle, the file holds only a few numbers."""
    left, top, right, bottom = roi.left, roi.top, roi.right, roi.bottom
    if roi.roitype == ROI_TYPE.OVAL:
        return [ellipse(left, top, right, bottom)]
    if roi.roitype == ROI_TYPE.RECT and (corner := min(roi.rounded_rect_arc_size, right - left, bottom - top)) > 0:
        arcs = ellipse(left, top, left + corner, top + corner)
        far_side = arcs > np.array([left, top]) + corner / 2
        return [arcs + far_side * (np.array([right - left, bottom - top]) - corner)]
    parts = [np.asarray(points, float) for points in roi.coordinates(multi=True)]
    if roi.options & ROI_OPTIONS.SPLINE_FIT:
        return [_spline(knots, closed=roi.roitype not in LINES) for knots in parts]
    return parts


def _spline(knots: Floats, closed: bool) -> Floats:
    """ImageJ's PolygonRoi.getSpline: a cubic spline whose parameter grows by the root of each chord's length."""
    from scipy.interpolate import CubicSpline

    knots = np.vstack([knots, knots[:1]]) if closed else knots
    knots = knots[np.r_[True, np.diff(knots, axis=0).any(axis=1)]]
    if len(knots) < 3:
        return knots
    along = np.r_[0, np.cumsum(np.sqrt(np.linalg.norm(np.diff(knots, axis=0), axis=1)))]
    curve = CubicSpline(along, knots, bc_type="periodic" if closed else "natural")
    return np.asarray(curve(np.linspace(0, along[-1], POINTS_PER_KNOT * len(knots))))


@damage_is_an_error("roifile", lambda record: True)
def rois(path: Path) -> list[ImagejRoi]:
    if path.suffix.lower() == ".roi":
        return [ImagejRoi.frombytes(path.read_bytes())]
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith(".roi") and "._" not in each.filename]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"it unpacks to more than the size limit of {MAX_BYTES // 2**20} MiB")
        return [ImagejRoi.frombytes(archive.read(member)) for member in members]

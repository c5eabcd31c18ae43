"""Regions of interest: rectangles, masks, outlines, and those that follow the layers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skinoct.errors import InputError
from skinoct.layers import Depths, Floats, Layers
from skinoct.measurement.attenuation_fit import ENTRANCE_UM, MARGIN_UM
from skinoct.measurement.optics import DERMIS_UM, layer_spans
from skinoct.scan import Scan

# The texture paper takes ten regions from each layer of ten frames a volume.
PER_LAYER, FRAMES = 10, 10
WIDTH_UM = 300.0
# A region is left out if its layer is measured, and this many rows thick, in less than this share of its columns.
LEAST_ROWS, LEAST_SHARE = 3, 0.7
MOST_LABELS = 200


@dataclass(frozen=True)
class Region:
    """A rectangle of one frame, or the part of it where `mask` is true. `span` is a layer's depths in its columns."""

    frame: int
    top: int
    left: int
    height: int
    width: int
    mask: NDArray[np.bool_] | None = None
    label: str = ""
    layer: str = ""
    span: tuple[Depths, Depths] | None = None

    @classmethod
    def of_mask(cls, mask: NDArray[np.bool_], frame: int = 0, label: str = "") -> Region:
        """From a mask the size of a frame."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            raise InputError(f"the region {f'{label!r} ' if label else ''}covers no pixel of the scan")
        part = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        return cls(frame, int(rows[0]), int(columns[0]), len(part), part.shape[1], None if part.all() else part, label)


def as_regions(given: Iterable[Region | Sequence[int] | ArrayLike], scan: Scan) -> list[Region]:
    """Each is a `Region`, (frame, top, left, height, width), or a mask, in which each value is a region."""
    frames, rows, columns = scan.pixels.shape
    if isinstance(given, np.ndarray) and given.shape in (scan.pixels.shape, scan.pixels.shape[1:]):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(f"the ROIs are a list or a mask, not {type(given).__name__}; give any layers as layers=")
    regions = []
    for number, each in enumerate(given):
        regions += [(number, one) for one in ([each] if isinstance(each, Region) else _regions(number, each, scan))]
    for number, region in regions:
        place = region.frame, region.top, region.left, region.height, region.width
        if region.height < 1 or region.width < 1:
            raise InputError(f"ROI {number}, {place}, is empty; its height and width must be at least 1")
        if min(place) < 0 or place[0] >= frames or place[1] + place[3] > rows or place[2] + place[4] > columns:
            raise InputError(
                f"ROI {number}, {place}, reaches outside the scan's {frames} x {rows} x {columns} pixels; "
                "give (frame, top, left, height, width), counted from 0"
            )
    return [region for _, region in regions]


def _regions(number: int, given: ArrayLike, scan: Scan) -> list[Region]:
    array = np.asarray(given)
    if array.dtype.kind in "biuf":
        if array.shape == (5,) and all(float(value).is_integer() for value in array.tolist()):
            frame, top, left, height, width = map(int, array.tolist())
            return [Region(frame, top, left, height, width)]
        if array.shape == scan.pixels.shape or (1, *array.shape) == scan.pixels.shape:
            return _labelled_regions(np.nan_to_num(array).reshape(scan.pixels.shape))
    raise InputError(
        f"ROI {number} is neither five whole numbers, (frame, top, left, height, width), nor a mask of the scan's shape"
    )


def _labelled_regions(mask: Floats) -> list[Region]:
    labels = np.unique(mask[mask != 0])
    if not labels.size:
        raise InputError("a mask covers no pixel of the scan")
    if labels.size > MOST_LABELS:
        raise InputError(f"a mask has {labels.size} values, and each would be a region; the limit is {MOST_LABELS}")
    return [
        Region.of_mask(marked, frame, f"{label:g}" if len(labels) > 1 else "")
        for frame, picture in enumerate(mask)
        for label in labels
        if (marked := picture == label).any()
    ]


def filled(outlines: Iterable[Floats], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels whose centres lie inside an odd number of `outlines`, each of (x, y) points.

    Examples
    --------
    >>> filled([np.array([[1, 0], [3, 0], [3, 1], [1, 1]])], (2, 4)).astype(int)
    array([[0, 1, 1, 0],
           [0, 0, 0, 0]])
    """
    rows, columns = shape
    crossings = np.zeros((rows + 1, columns), bool)
    for points in outlines:
        for start, end in zip(points.tolist(), np.roll(points, 1, axis=0).tolist(), strict=True):
            (x0, y0), (x1, y1) = sorted((start, end))
            crossed = np.arange(max(math.ceil(x0 - 0.5), 0), min(math.ceil(x1 - 0.5), columns))
            first_below = np.ceil(np.interp(crossed + 0.5, (x0, x1), (y0, y1)) - 0.5)
            crossings[first_below.clip(0, rows).astype(int), crossed] ^= True
    return np.logical_xor.accumulate(crossings)[:-1]


def spread_frames(count: int, wanted: int = FRAMES) -> list[int]:
    """
    Examples
    --------
    >>> spread_frames(120, 3), spread_frames(2)
    ([20, 60, 100], [0, 1])
    """
    return sorted({int((index + 0.5) * count / wanted) for index in range(wanted)})


def region_spans(scan: Scan, layers: Layers, frame: int) -> dict[str, tuple[Depths, Depths]]:
    """The depths between which each layer is clear of its edges, NaN where it is not seen.

    The tissue under the stratum corneum is a layer of its own, since the DEJ of thick skin often cannot be seen.
    """
    row_um, corneum = scan.calibration.working_step_um[0], layers.stratum_corneum[frame]
    under = np.where(np.isnan(layers.surface[frame]), np.nan, corneum + MARGIN_UM / row_um)
    return {
        "stratum_corneum": (layers.surface[frame] + ENTRANCE_UM / row_um, corneum - MARGIN_UM / row_um),
        "under_stratum_corneum": (under, under + DERMIS_UM / row_um),
        **layer_spans(scan, layers, frame),
    }


def layer_regions(scan: Scan, layers: Layers, frames: Iterable[int]) -> list[Region]:
    """Evenly spread regions in each layer of each of `frames`, across the part where the layer was measured."""
    regions = []
    for frame in frames:
        for layer, (upper, lower) in region_spans(scan, layers, frame).items():
            lower = np.minimum(lower, scan.pixels.shape[1])
            usable = lower - upper >= LEAST_ROWS
            if not (columns := np.flatnonzero(usable)).size:
                continue
            width = max(min(round(WIDTH_UM / scan.calibration.working_step_um[1]), columns.size // PER_LAYER), 1)
            for index in spread_frames(columns.size, PER_LAYER):
                left = int(np.clip(columns[index] - width // 2, 0, len(upper) - width))
                here = slice(left, left + width)
                if usable[here].mean() >= LEAST_SHARE:
                    span = np.where(usable[here], upper[here], np.nan), lower[here]
                    top, bottom = max(int(np.nanmin(span[0])), 0), math.ceil(np.nanmax(span[1]))
                    centres = np.arange(top, bottom)[:, None] + 0.5
                    mask = (centres >= span[0]) & (centres < span[1])
                    regions.append(Region(frame, top, left, len(mask), width, mask, layer=layer, span=span))
    return regions

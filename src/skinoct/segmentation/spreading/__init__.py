"""Carry a correction into the neighbouring frames of a volume, along what their pictures show."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import BOUNDARIES, Depths, Floats, Layers, bridged, check_layers
from skinoct.scan import Scan
from skinoct.segmentation.anchors import REACH_UM, ordered
from skinoct.segmentation.methods.two_stage import TwoStage
from skinoct.segmentation.registry import load_model
from skinoct.segmentation.spreading.block import read_block
from skinoct.segmentation.spreading.following import followed
from skinoct.segmentation.spreading.marks import marks_on

# No frame changes that is further than this from a corrected one.
FURTHEST_UM = 1000.0
# A buried boundary is sought down to this many times the deepest mark's offset, and any boundary this much further.
DEEPER, MARGIN_UM = 1.4, 150.0
# The reference line keeps the surface's shape down to this size. For the surface itself it must not follow a mistake.
BURIED_SIGMA_UM, SURFACE_SIGMA_UM = 35.0, 300.0


def spread(
    scan: Scan,
    layers: Layers,
    boundary: str,
    corrected: Collection[int],
    marked: Mapping[int, NDArray[np.bool_]],
    fixed: Collection[int] = (),
) -> dict[int, Layers]:
    """Return the new lines of each frame that changes when `boundary` is followed from the `corrected` frames.

    `layers` already has the corrections in it. `marked` gives, for any frame, the columns where the user has clicked,
    drawn, erased or accepted that boundary. Those never move, and nor do the `fixed` frames. Nothing spreads if the
    distance between frames is unknown.
    """
    check_layers(layers, scan.pixels.shape)
    calibration, index, (count, rows, width) = scan.calibration, BOUNDARIES.index(boundary), scan.pixels.shape
    (row_um, column_um), frame_um = calibration.working_step_um, calibration.frame_step_um
    if count == 1 or not frame_um <= FURTHEST_UM or not scan.is_large_enough() or not np.isfinite(layers.surface).any():
        return {}
    vouched = np.zeros((count, width), bool)
    for frame, mask in marked.items():
        vouched[frame] = mask
    line_um = layers.boundaries[boundary] * row_um - layers.offsets_um[index]
    known = vouched & np.isfinite(line_um)
    if not (sources := [frame for frame in corrected if known[frame].any()]):
        return {}
    in_reach = np.abs(np.arange(count)[:, None] - sources).min(axis=1) * frame_um <= FURTHEST_UM
    span = range(*(np.flatnonzero(in_reach)[[0, -1]] + [0, 1]))

    sigma_um = BURIED_SIGMA_UM if index else SURFACE_SIGMA_UM
    reference_um = _reference(layers.surface * row_um - layers.offsets_um[0], sigma_um / column_um)
    old_um = line_um - reference_um
    # Marks beyond the reach still say what lies between them and this correction.
    frames, columns = np.nonzero(known)
    near = np.abs(frames - np.clip(frames, span[0], span[-1])) * frame_um <= FURTHEST_UM
    frames, columns = frames[near], columns[near]
    offsets_um = old_um[frames, columns]
    farthest_um = np.abs(offsets_um).max() * DEEPER + MARGIN_UM
    model = load_model() if boundary == "dej" and layers.skin != "thick" else None
    limits_um = (0 if index else -farthest_um), farthest_um
    block = read_block(scan, reference_um, span, limits_um, model if isinstance(model, TwoStage) else None)

    places_um = np.c_[(frames - block.frames[0]) * frame_um, (columns + 0.5) * column_um - block.step_um[1] / 2]
    marks = marks_on(block, places_um, offsets_um, np.isin(frames, sources))
    found = followed(block, marks, block.extremes(old_um, span), boundary)

    changed = {}
    for frame in sorted(set(np.flatnonzero(in_reach).tolist()) - set(fixed)):
        new_um, share, confidence = block.in_frame([found.offsets_um, found.taken, found.confidence], frame, width)
        if share.any():
            lines = layers.frame(frame)
            line = (new_um + reference_um[frame] + layers.offsets_um[index]) / row_um
            line = _through_marks(line, lines.depths[index, 0], known[frame], column_um)
            share *= ~vouched[frame] & (line >= 0) & (line <= rows)
            if moved := _blended(lines, index, line, confidence, share):
                changed[frame] = moved
    return changed


def _reference(surface_um: Depths, sigma_columns: float) -> Depths:
    """The surface made smooth and whole. A frame that has none takes that of the nearest frame that has."""
    seen = np.flatnonzero(np.isfinite(surface_um).any(axis=1))
    whole = np.array([bridged(surface_um[seen[np.abs(seen - frame).argmin()]]) for frame in range(len(surface_um))])
    return np.asarray(cv2.GaussianBlur(whole, (0, 1), sigma_columns, borderType=cv2.BORDER_REPLICATE))


def _through_marks(line: Depths, old: Depths, known: NDArray[np.bool_], column_um: float) -> Depths:
    """`line` moved the last bit, near a frame's own marks, to meet them."""
    if not known.any():
        return line
    away_um = cv2.distanceTransform((~known).astype(np.uint8)[None], cv2.DIST_L1, 3)[0] * column_um
    return np.asarray(line + np.clip(1 - away_um / REACH_UM, 0, 1) * bridged(np.where(known, old - line, np.nan)))


def _blended(lines: Layers, index: int, line: Depths, confidence: Floats, share: Floats) -> Layers | None:
    """Return one frame's `lines` with a `share` of the new `line`, or None if that changes nothing.

    A buried line is drawn only under the lines above it. One that it sinks through becomes unknown, unless that is
    certain, as the user's own marks are.
    """
    depths, name = lines.depths, BOUNDARIES[index]
    old, certain = depths[index, 0], np.array(list(lines.confidence.values())) >= 1
    share = np.where(np.isnan(old), share > 0.5, share)
    line = line + (1 - share) * np.nan_to_num(old - line)
    blocked = (depths[:index] >= line).any(axis=0) | ((depths <= line) & certain)[index + 1 :].any(axis=0)
    share = share * ~(blocked[0] | (np.isnan(depths[0, 0]) & bool(index)))
    if not share.any():
        return None
    depths[index, 0] = np.where(share > 0, line, old)
    sure = lines.confidence | {name: share * confidence + (1 - share) * lines.confidence[name]}
    declined = [""] if index else lines.declined
    return lines.changed(ordered(depths, np.zeros(depths.shape, bool)), confidence=sure, declined=declined)

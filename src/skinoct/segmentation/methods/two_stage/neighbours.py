"""Let the frames of a volume share their evidence.

Evidence is held relative to each frame's own surface, so movement along the beam needs no correction. Sideways
movement is found by matching the dermis's pattern of light and shade, and frames that do not match share nothing.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from skinoct.layers import Floats
from skinoct.segmentation.grid import WORKING_STEP_UM
from skinoct.segmentation.methods.two_stage.evidence import Evidence

# The DEJ changes little over this distance. Frames further apart than twice that share nothing.
SHARING_UM = 70.0
MAX_SHIFT_COLUMNS = round(250 / WORKING_STEP_UM[1])
# The correlation of unrelated frames' patterns at their best shift seldom passes this.
LEAST_MATCH = 0.35
PATTERN_SIGMA_COLUMNS = 12


def with_neighbours(frames: Iterable[Evidence], frame_step_um: float) -> Iterator[Evidence]:
    """Each frame's evidence for the buried boundaries, mixed with that of the frames on either side."""
    if not frame_step_um <= 2 * SHARING_UM:
        yield from frames
        return
    weight = math.exp(-0.5 * (frame_step_um / SHARING_UM) ** 2)
    current: Evidence | None = None
    before: list[tuple[Evidence, int]] = []
    for following in frames:
        if current is not None:
            shift = lateral_shift(current.texture, following.texture)
            yield _mixed(current, before if shift is None else [*before, (following, shift)], weight)
            before = [] if shift is None else [(current, -shift)]
        current = following
    if current is not None:
        yield _mixed(current, before, weight)


def lateral_shift(texture: Floats, other: Floats) -> int | None:
    """The s for which `other[x + s]` shows what `texture[x]` does; None if they do not show the same skin."""
    first, second = (line - cv2.GaussianBlur(line[None], (0, 1), PATTERN_SIGMA_COLUMNS)[0] for line in (texture, other))
    reach = min(MAX_SHIFT_COLUMNS, len(texture) // 4)
    match = cv2.matchTemplate(second[None], first[None, reach:-reach], cv2.TM_CCOEFF_NORMED)[0]
    return int(match.argmax()) - reach if match.max() > LEAST_MATCH else None


def _mixed(own: Evidence, others: list[tuple[Evidence, int]], weight: float) -> Evidence:
    width = len(own.guide)
    where, seen = own.where.copy(), own.seen.copy()
    where_total, seen_total = np.ones_like(seen[1:]), np.ones_like(seen[0])
    for other, shift in others:
        here = slice(max(-shift, 0), width - max(shift, 0))
        there = slice(max(shift, 0), width - max(-shift, 0))
        share = weight * other.seen[1:, there]
        where[1:, here] += share[..., None] * other.where[1:, there]
        where_total[:, here] += share
        seen[1:, here] += share
        seen_total[here] += weight
    where[1:] /= where_total[..., None]
    seen[1:] /= seen_total
    return replace(own, where=where, seen=seen)

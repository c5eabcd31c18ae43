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
from skinoct.segmentation.methods.two_stage.evidence import VISIBLE, Evidence
from skinoct.segmentation.methods.two_stage.opinions import Line

# The DEJ changes little over this distance. Frames further apart than twice that share nothing.
SHARING_UM = 70.0
MAX_SHIFT_COLUMNS = round(250 / WORKING_STEP_UM[1])
# The correlation of unrelated frames' patterns at their best shift seldom passes this.
LEAST_MATCH = 0.35
PATTERN_SIGMA_COLUMNS = 12
# A blank frame has no pattern, and OpenCV calls that a perfect match.
LEAST_PATTERN = 1e-4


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
            both_skin = all(each.lines[0].visible.max() > VISIBLE for each in (current, following))
            shift = lateral_shift(current.texture, following.texture) if both_skin else None
            yield _mixed(current, before if shift is None else [*before, (following, shift)], weight)
            before = [] if shift is None else [(current, -shift)]
        current = following
    if current is not None:
        yield _mixed(current, before, weight)


def lateral_shift(texture: Floats, other: Floats) -> int | None:
    """The s for which `other[x + s]` shows what `texture[x]` does; None if they do not show the same skin."""
    first, second = (line - cv2.GaussianBlur(line[None], (0, 1), PATTERN_SIGMA_COLUMNS)[0] for line in (texture, other))
    if min(first.std(), second.std()) < LEAST_PATTERN:
        return None
    reach = min(MAX_SHIFT_COLUMNS, len(texture) // 4)
    match = cv2.matchTemplate(second[None], first[None, reach:-reach], cv2.TM_CCOEFF_NORMED)[0]
    return int(match.argmax()) - reach if match.max() > LEAST_MATCH else None


def _mixed(own: Evidence, others: list[tuple[Evidence, int]], weight: float) -> Evidence:
    buried = (
        _mixed_line(own.lines[index], [(other.lines[index], shift) for other, shift in others], weight)
        for index in (1, 2)
    )
    lesions = [(other.lesion, shift) for other, shift in others if other.lesion]
    return replace(own, lines=(own.lines[0], *buried), lesion=own.lesion and _mixed_line(own.lesion, lesions, weight))


def _mixed_line(own: Line, others: list[tuple[Line, int]], weight: float) -> Line:
    width = len(own.visible)
    probability, visible = own.depth_probability.copy(), own.visible.copy()
    probability_total, visible_total = np.ones_like(visible), np.ones_like(visible)
    for other, shift in others:
        here = slice(max(-shift, 0), width - max(shift, 0))
        there = slice(max(shift, 0), width - max(-shift, 0))
        share = weight * other.visible[there]
        probability[here] += share[:, None] * other.depth_probability[there]
        probability_total[here] += share
        visible[here] += share
        visible_total[here] += weight
    return Line(own.band, probability / probability_total[:, None], visible / visible_total)

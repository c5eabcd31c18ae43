"""Follow a boundary through a block from the user's marks, and judge where the result may be drawn."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import REACH_UM
from skinoct.segmentation.spreading.appearance import Appearance
from skinoct.segmentation.spreading.block import ROWS, Block
from skinoct.segmentation.spreading.marks import Marks
from skinoct.segmentation.spreading.sheet import cheapest_sheet

MARK_UM, WANDER_UM = 8.0, 4.0
SWAY_UM = 400.0
MARKS_WEIGHT = 2.0
BETWEEN_SWAY = 0.3
PIN_WEIGHT, PIN_UM = 10.0, 50.0
OLD_WEIGHT, OLD_UM = 0.5, 10.0
NETWORK_WEIGHT, LEAST_PROBABILITY = 0.5, 0.003
LIKENESS_WEIGHT = 0.7
STEP_COST, JUMP_UM = 2.0, 150.0
TAUGHT_UM, RETAUGHT_UM = 60.0, 300.0
LESSONS = 2
SMOOTHED_UM = 30.0
JUDGED_UM = 80.0
LEAST_LIKENESS, LEAST_SUPPORT = 1.0, 0.3
SUPPORT_UM = 26.0
APART_UM = 15.0
BARE_UM, MOST_BARE = 26.0, 0.5
THINNEST_UM = 25.0
LEAST_CONFIDENCE, MOST_CONFIDENCE = 0.3, 0.9


@dataclass(frozen=True)
class Followed:
    """Each array is (slices, columns)."""

    offsets_um: Depths
    taken: NDArray[np.bool_]  # where the new offset replaces the old one
    confidence: Floats


def followed(block: Block, marks: Marks, old_um: Depths, buried: bool) -> Followed:
    """Find the boundary that passes through the marks, and looks everywhere as it does at them."""
    cost, appearance = _cost_before_learning(block, marks, old_um, buried), Appearance(block)
    down, across = (STEP_COST * block.row_um / step for step in block.step_um)
    rows, weights = block.rows_at(marks.expected_um), _fading(marks.away_um, TAUGHT_UM)
    for _ in range(LESSONS):
        likeness = appearance.likeness(rows, weights)
        rows = cheapest_sheet(cost - LIKENESS_WEIGHT * likeness, (down, across), JUMP_UM / block.row_um)
        weights = _fading(marks.away_um, RETAUGHT_UM)
    offsets_um = block.blurred(block.offsets_um[rows], SMOOTHED_UM)

    showing = block.blurred(np.take_along_axis(likeness, rows[..., None], 2)[..., 0], JUDGED_UM) / LEAST_LIKENESS
    bare = np.zeros(block.shape, bool)
    if block.junction is not None:
        near = np.abs(block.offsets_um.astype(np.float32) - offsets_um[..., None]) < SUPPORT_UM
        showing = np.maximum(showing, block.blurred((block.junction * near).sum(axis=2), JUDGED_UM) / LEAST_SUPPORT)
        bare = block.blurred(block.junction[..., block.offsets_um < BARE_UM].sum(axis=2), JUDGED_UM) > MOST_BARE
    beside = marks.from_new_um <= max(REACH_UM, block.step_um[0])
    founded = ((showing >= 1) | marks.between) & ~bare | (marks.away_um <= REACH_UM) & np.isfinite(old_um)
    differs = founded & ~(np.abs(offsets_um - old_um) < APART_UM)
    _, patches = cv2.connectedComponents(differs.astype(np.uint8), connectivity=4)
    taken = differs & np.isin(patches, patches[beside])
    return Followed(offsets_um, taken, np.clip(showing / 2, LEAST_CONFIDENCE, MOST_CONFIDENCE))


def _cost_before_learning(block: Block, marks: Marks, old_um: Depths, buried: bool) -> Floats:
    offsets = block.offsets_um.astype(np.float32)

    def bump(centre_um: Depths, sigma_um: Floats | float, height: Floats) -> Floats:
        centre, sigma = (np.asarray(values, np.float32)[..., None] for values in (centre_um, sigma_um))
        return np.asarray(height.astype(np.float32)[..., None] / (1 + np.square((offsets - centre) / sigma)))

    sway = np.maximum(np.exp(-np.square(marks.away_um / SWAY_UM)), BETWEEN_SWAY * marks.between)
    height = MARKS_WEIGHT * sway + PIN_WEIGHT * _fading(marks.away_um, PIN_UM)
    cost = -bump(marks.expected_um, np.sqrt(MARK_UM**2 + WANDER_UM * marks.away_um), height)
    cost -= bump(np.nan_to_num(old_um), OLD_UM, OLD_WEIGHT * (1 - sway) * np.isfinite(old_um))
    if block.junction is not None:
        cost -= NETWORK_WEIGHT * cv2.log(block.junction.reshape(-1, ROWS) + LEAST_PROBABILITY).reshape(cost.shape)
    if buried:
        cost += PIN_WEIGHT * (offsets < min(THINNEST_UM, marks.expected_um.min()))
    return cost


def _fading(away_um: Floats, reach_um: float) -> Floats:
    """1 at the places nearest to a mark, falling to 0 at `reach_um` further off."""
    return np.asarray(np.clip(1 - (away_um - away_um.min()) / reach_um, 0, 1))

"""Follow a boundary through a block from the user's marks, and judge where the result may be drawn.

The weights and distances were fitted on simulated volumes whose lesions the bundled model misses.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Depths, Floats
from skinoct.segmentation.anchors import REACH_UM, SWAY_UM, WANDER_UM
from skinoct.segmentation.spreading.appearance import Appearance
from skinoct.segmentation.spreading.block import ROWS, Block
from skinoct.segmentation.spreading.marks import Marks
from skinoct.segmentation.spreading.sheet import cheapest_sheet

Places = NDArray[np.bool_]

# The marks pull the sheet towards the offset that they lead one to expect. The pull fades over this distance, but
# keeps this share between two marked frames.
PULL, PULL_UM, PULL_BETWEEN = 2.0, 400.0, 0.3
# Right at a mark, which is good to this depth, the pull is this much stronger, so that nothing else counts.
MARK_UM, PIN, PIN_UM = 8.0, 20.0, 50.0
# Away from the marks the old line pulls too, from this far, so that it stays where nothing speaks against it.
# With no network to ask, it is all that is left of the model's opinion, and pulls harder.
OLD_PULL, LONE_OLD_PULL, OLD_UM = 0.5, 2.5, 10.0
# The lesion network's weight, the share of it that is lost beside a mark, and the least that it may think of a depth.
NETWORK, NETWORK_LOST, LEAST_PROBABILITY = 0.85, 0.3, 0.003
# The weight of the boundary's learned look is 1 at the marks, and half at this distance, where the skin may be another.
LOOK_UM = 650.0
# The look is learned twice: first from this near the marks, and then from this much of the sheet that was found.
LESSONS_UM = (60.0, 200.0)
# No buried boundary lies nearer to the surface than this, and the entrance peak spoils its look down to twice that.
THINNEST_UM = 28.0
# The cost of a slope of one in one, and the height of a step beyond which it costs no more.
SLOPE_COST, JUMP_UM = 0.9, 250.0
SMOOTHED_UM = 30.0

# The picture shows the sheet where, on average over this distance, it has this likeness to the learned look, or the
# network puts this probability within this depth of it.
JUDGED_UM, LEAST_LIKENESS, LEAST_SUPPORT, SUPPORT_UM = 80.0, 1.1, 0.35, 26.0
# Under a crust or in a scar, something always looks a little like the DEJ. So the network's probability that a
# junction shows at all must be this share of that at the marks, and this high unless the likeness is clear.
AS_VISIBLE, LEAST_VISIBLE, CLEAR_LIKENESS = 0.75, 0.45, 2.0
# No DEJ is drawn where the network gives bare dermis more than this probability.
MOST_BARE = 0.5
# Two lines that are closer than this, or than this many of the block's rows, are the same line.
APART_UM, APART_ROWS = 12.0, 2.0
# A mark is compared with the old line as far off as the next slice, since its own frame is corrected already.
BESIDE_SLICES = 1.5
# The confidence of a line that is only filled in, and of one that shows clearly. Only the user's own marks get 1.
CONFIDENCE = (0.3, 0.9)


@dataclass(frozen=True)
class Followed:
    """Each array is (slices, columns)."""

    offsets_um: Depths
    taken: Places  # where the new offset replaces the old one
    confidence: Floats


def followed(block: Block, marks: Marks, old_um: Depths, boundary: str) -> Followed:
    """Find the `boundary` that passes through the marks, and looks everywhere as it does at them.

    `old_um` has the least and the greatest old offset among the frames that each slice stands for.
    """
    cost, appearance = _cost_before_learning(block, marks, old_um.mean(axis=0), boundary), Appearance(block)
    down, across = (SLOPE_COST * block.row_um / step for step in block.step_um)
    trust = _halving(marks.away_um, LOOK_UM)[..., None]
    clear = 1 if boundary == "surface" else np.clip(block.offsets_um / THINNEST_UM - 1, 0, 1).astype(np.float32)
    rows = block.rows_at(marks.expected_um)
    for reach_um in LESSONS_UM:
        examples = _fading(marks.away_um, reach_um) * _halving(marks.from_new_um, LOOK_UM)
        likeness = appearance.likeness(rows, examples) * clear
        rows = cheapest_sheet(cost - trust * likeness, (down, across), JUMP_UM / block.row_um)
    offsets_um = block.blurred(block.offsets_um[rows], SMOOTHED_UM)

    showing, bare = _showing(block, marks, offsets_um, np.take_along_axis(likeness, rows[..., None], 2)[..., 0])
    # Where there was no line and none shows, the sheet only follows noise, and the marks are the better guide.
    unseen = marks.between & (showing < 1) & np.isnan(old_um[0])
    offsets_um = offsets_um + block.blurred(unseen * (marks.expected_um - offsets_um), SMOOTHED_UM)
    # A line that is there already bends towards a mark right beside it, as it does within a frame.
    bends = (marks.away_um <= REACH_UM) & np.isfinite(old_um).all(axis=0)
    founded = (((showing >= 1) | marks.between) & ~bare) | bends
    taken = _mistake_at_marks(block, marks, offsets_um, old_um, founded)
    return Followed(offsets_um, taken, np.clip(showing / 2, *CONFIDENCE))


def _showing(block: Block, marks: Marks, offsets_um: Depths, likeness: Floats) -> tuple[Floats, Places]:
    """Return how well the picture shows the sheet, where 1 is well enough, and the places with no epidermis."""
    likeness = block.blurred(likeness, JUDGED_UM)
    if (junction := block.junction) is None:
        return likeness / LEAST_LIKENESS, np.zeros(block.shape, bool)
    near = np.abs(block.offsets_um.astype(np.float32) - offsets_um[..., None]) < SUPPORT_UM
    support, bare, visible = (
        block.blurred((junction * cells).sum(axis=2), JUDGED_UM) for cells in (near, block.offsets_um < THINNEST_UM, 1)
    )
    at_marks = np.average(visible, weights=_fading(marks.from_new_um, PIN_UM))
    credible = (visible >= AS_VISIBLE * at_marks) & ((visible >= LEAST_VISIBLE) | (likeness >= CLEAR_LIKENESS))
    return credible * np.maximum(likeness / LEAST_LIKENESS, support / LEAST_SUPPORT), bare > MOST_BARE


def _mistake_at_marks(block: Block, marks: Marks, new_um: Depths, old_um: Depths, founded: Places) -> Places:
    """Return the patches in which the new line differs from the old, and that a new mark contradicts.

    Any others are not what the user pointed at.
    """
    apart_um = max(APART_UM, APART_ROWS * block.row_um)
    differs, contradicted = (
        founded & ~(np.abs(line - old_um) < apart_um).all(axis=0) for line in (new_um, marks.expected_um)
    )
    joined = differs | (founded & (marks.from_new_um < SWAY_UM))
    _, patches = cv2.connectedComponents(joined.astype(np.uint8), connectivity=4)
    pointed_at = differs & contradicted & (marks.from_new_um <= BESIDE_SLICES * block.step_um[0])
    mistake = joined & np.isin(patches, patches[pointed_at])
    # One more place all round lets the new line meet the old one.
    return founded & (cv2.dilate(mistake.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def _cost_before_learning(block: Block, marks: Marks, old_um: Depths, boundary: str) -> Floats:
    offsets = block.offsets_um.astype(np.float32)

    def pull(towards_um: Depths, reach_um: Floats | float, strength: Floats) -> Floats:
        centre, reach, height = (np.asarray(part, np.float32)[..., None] for part in (towards_um, reach_um, strength))
        return np.asarray(height * _halving(offsets - centre, reach))

    sway = np.maximum(np.exp(-np.square(marks.away_um / PULL_UM)), PULL_BETWEEN * marks.between).astype(np.float32)
    doubt_um = np.sqrt(MARK_UM**2 + WANDER_UM[boundary] * marks.away_um)
    cost = -pull(marks.expected_um, doubt_um, PULL * sway + PIN * _fading(marks.away_um, PIN_UM))
    old_pull = LONE_OLD_PULL if block.junction is None else OLD_PULL
    cost -= pull(np.nan_to_num(old_um), OLD_UM, old_pull * (1 - sway) * np.isfinite(old_um))
    if block.junction is not None:
        log = cv2.log(block.junction.reshape(-1, ROWS) + LEAST_PROBABILITY).reshape(cost.shape)
        cost -= NETWORK * (1 - NETWORK_LOST * sway[..., None]) * log
    if boundary != "surface":
        cost += PIN * (offsets < min(THINNEST_UM, marks.expected_um.min()))
    return cost


def _fading(away_um: Floats, reach_um: float) -> Floats:
    """Return 1 at the places nearest to a mark, falling to 0 at `reach_um` further off."""
    return np.asarray(np.clip(1 - (away_um - away_um.min()) / reach_um, 0, 1))


def _halving(away_um: Floats, half_um: Floats | float) -> Floats:
    """Return 1 at no distance and a half at `half_um`, with a long tail beyond."""
    return np.asarray(1 / (1 + np.square(away_um / half_um)))

"""Which cells of a frame are vessel, and which are only the tail of one."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.vessels.cells import CELL_UM, Mask
from skinoct.vessels.frame import NEIGHBOURS, FlowCells
from skinoct.vessels.noise import LEAST_SPREAD, Noise

# Tails have 16% to 26% of their vessel's flow in tube phantoms. Flow under this share of the strongest above it, which
# fades over this length, is a tail. It leaves room for a tail's own scatter.
TAIL_SHARE, TAIL_UM = 0.5, 800.0
# Smoothing widens a bright vessel, so its edge is put at this share of the strongest flow beside it.
EDGE_SHARE = 0.5
# The median of a cell and its neighbours must reach this share of the threshold, which one wild pixel cannot do.
MEDIAN_SHARE = 0.6
# A patch is a speck of noise unless its strengths add up to this, each counting for no more than this.
LEAST_PATCH, MOST_PER_CELL = 16.0, 2.0


@dataclass(frozen=True)
class Detection:
    """`flow` has the background in place of each tail, and `strength` is 1 at the threshold and 0 outside vessels.

    `streaked` is the columns that have flow in their upper epidermis too, as under a hair or in a jolt. `thresholds` is
    the noise's, in each cell.
    """

    flow: Floats
    strength: Floats
    streaked: Mask
    thresholds: Floats


def detected(cells: FlowCells, noise: Noise, threshold: float | None) -> Detection:
    """A stated `threshold` decides what is vessel. Tails and streaks are always judged by the noise."""
    background, spread = noise.at(cells.level)
    if cells.avascular.any():
        # A frame that moved a little has more flow all over, and its upper epidermis shows how much.
        raised = np.median((cells.smooth - background)[cells.avascular] / spread[cells.avascular])
        background += max(raised, 0) * spread
    excess, margin = cells.smooth - background, noise.spreads * spread
    above_noise = excess > margin
    tail = np.abs(excess) < TAIL_SHARE * strongest_above(np.where(above_noise & cells.vascular, excess, 0))
    streaked = 2 * (above_noise & cells.avascular).sum(axis=0) > cells.avascular.sum(axis=0)

    thresholds = background + margin
    if threshold is not None:
        margin = threshold - background
    bright = cells.vascular & ~tail & (excess > margin)
    bright &= cv2.medianBlur(cells.flow, 3) > background + MEDIAN_SHARE * margin
    strength = np.where(bright, np.maximum(excess / np.maximum(margin, LEAST_SPREAD), 1), 0)
    inside = excess >= EDGE_SHARE * cv2.dilate(np.fmax(excess, 0), NEIGHBOURS)
    strength = np.where(inside & _in_patches(strength), strength, 0)
    return Detection(np.where(tail, background, cells.flow), strength, streaked, thresholds)


def strongest_above(excess: Floats) -> Floats:
    """The largest value at or above each cell in its column, faded by its distance."""
    strongest = excess.copy()
    _hold(strongest, np.float32(np.exp(-CELL_UM / TAIL_UM)))
    return strongest


@compiled()
def _hold(values: Floats, kept: np.float32) -> None:
    for row in range(1, len(values)):
        for column in range(values.shape[1]):
            values[row, column] = max(values[row, column], kept * values[row - 1, column])


def _in_patches(strength: Floats) -> Mask:
    """A faint vessel is told from noise by its size, and a small one by its brightness."""
    bright = strength > 0
    _, patches = cv2.connectedComponents(bright.view(np.uint8))
    labels, kept = patches[bright].astype(np.intp), np.zeros_like(bright)
    kept[bright] = np.bincount(labels, np.minimum(strength[bright], MOST_PER_CELL))[labels] >= LEAST_PATCH
    return kept

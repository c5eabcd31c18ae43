"""Where the beam enters the tissue, found roughly and without a model, so that the air can be left out."""

from dataclasses import dataclass

import cv2
import numpy as np

from skinoct.calibration import Calibration
from skinoct.layers import Depths, Floats
from skinoct.measurement.intensity import as_floats, as_logarithmic, block_means
from skinoct.values import Pixels

# A-scans are averaged in blocks of this width, from about this many in each.
BLOCK_UM, SAMPLES_IN_BLOCK = 50.0, 4
# The entrance is a rise over the first distance that lasts for the second.
EDGE_UM, SUPPORT_UM = 18.0, 90.0
# Glass, gel, hair and the scanner's fixed lines are thinner than this, and do not make a rise last.
LINE_UM = 60.0
# Each block takes the median depth of this many, which outvotes a hair or a shadow.
NEIGHBOURS = 5
# Skin seldom climbs by more than this from block to block. The strongest rises in mere speckle leap about.
STEEPEST_UM = 60.0
# The frame's dark level is this percentile, so that a little padding does not set it.
DARK_PERCENTILE = 5
# Air lies in this lowest share of the range from the dark level to that of the tissue.
AIR_SHARE = 0.3
# The tissue outshines the air by at least this many times the scatter of the blocks.
LEAST_CONTRAST = 2.5
# A level in this lowest share of the range is mostly noise. On a scan of 30 dB, it is 4.5 dB.
NOISE_SHARE = 0.15


@dataclass(frozen=True)
class Entrance:
    """`depths` has one for each column. `least_level` is the dB or grey value under which there is mostly noise.

    In a frame that shows no air, the depths are NaN and no level is too low.
    """

    depths: Depths
    least_level: float = -np.inf


def entrance_of(frame: Pixels, calibration: Calibration) -> Entrance:
    """The foot of the entrance peak, to within a few rows. `segment` gives the surface that is measured.

    Examples
    --------
    >>> frame = np.repeat([0, 90], [40, 160])[:, None].repeat(100, axis=1)
    >>> int(entrance_of(frame, Calibration()).depths.mean())
    40
    """
    rows, columns = frame.shape
    row_um, column_um = calibration.working_step_um
    edge, support, half_line = (max(round(um / row_um), 1) for um in (EDGE_UM, SUPPORT_UM, LINE_UM / 2))
    blocks = _block_levels(frame, calibration, max(round(BLOCK_UM / column_um), 1))
    no_air = Entrance(np.full(columns, np.nan))
    if rows <= 2 * support or blocks.shape[1] < NEIGHBOURS or np.isnan(blocks[0, 0]):
        return no_air
    without_lines = cv2.morphologyEx(blocks, cv2.MORPH_OPEN, np.ones((2 * half_line + 1, 1), np.uint8))
    just_above, just_below = _means_either_side(blocks, edge)
    above, below = _means_either_side(without_lines, support)
    found = (np.maximum(just_below - just_above, 0) * np.maximum(below - above, 0)).argmax(axis=0)

    # The opening darkens speckle, so levels are read from the blocks themselves.
    levels = cv2.blur(blocks, (1, support))[::edge]
    over_entrance = np.arange(0, rows, edge)[:, None] <= found
    air = _percentile(np.where(over_entrance, levels, np.inf).min(axis=0), 50)
    dark, tissue = _percentile(levels, DARK_PERCENTILE), _percentile(levels.max(axis=0), 50)
    scatter = _percentile(np.abs(blocks[::edge] - levels), 68)
    is_a_line = _percentile(np.abs(np.diff(found)), 50) * row_um <= STEEPEST_UM
    if not (is_a_line and tissue - air > LEAST_CONTRAST * scatter and air <= dark + AIR_SHARE * (tissue - dark)):
        return no_air
    depths = cv2.medianBlur(found[None].astype(np.float32), NEIGHBOURS)
    return Entrance(cv2.resize(depths, (columns, 1))[0].astype(float), air + NOISE_SHARE * (tissue - air))


def _block_levels(frame: Pixels, calibration: Calibration, width: int) -> Floats:
    """The mean dB or grey value in blocks of `width` columns. No data counts as dark, unless there is nothing else."""
    sampled = as_floats(frame[:, :: max(width // SAMPLES_IN_BLOCK, 1)], calibration)
    blocks = as_logarithmic(block_means(sampled, len(frame), max(frame.shape[1] // width, 1)), calibration)
    missing = np.isnan(blocks)
    if missing.any() and not missing.all():
        blocks[missing] = _percentile(blocks[~missing], DARK_PERCENTILE)
    return blocks


def _means_either_side(blocks: Floats, rows: int) -> tuple[Floats, Floats]:
    """The mean of so many rows above the top of each row, and of so many below."""
    above = cv2.blur(np.vstack([blocks[:1], blocks[:-1]]), (1, rows), anchor=(0, rows - 1))
    return above, cv2.blur(blocks, (1, rows), anchor=(0, 0))


def _percentile(values: Floats, percent: float) -> float:
    return float(np.percentile(values, percent, method="nearest"))

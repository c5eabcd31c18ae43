"""The vessels of a whole scan, from which all its figures and pictures of flow are made."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skinoct import cores
from skinoct.calibration import as_numbers
from skinoct.errors import InputError
from skinoct.layers import Layers
from skinoct.scan import Scan
from skinoct.vessels.cells import CELL_UM, Grid, Mask
from skinoct.vessels.detection import detected
from skinoct.vessels.frame import SLAB_UM, FlowCells
from skinoct.vessels.sums import Profile
from skinoct.vessels.survey import Survey, survey

# A column counts towards the density if the frame holds this share of its slab.
LEAST_OF_SLAB = 0.8
# A column whose flow fades before this share of the usual depth lies in a shadow, and does not count.
SHADOW_REACH = 0.6
# `brightness` rises from 1 at the threshold to 255 at this many doublings of the threshold's height.
DOUBLINGS = 4
# A cell is lost to clipping if this share of its pixels is.
CLIPPED_CELL = 0.5
# With motion in more than this share of the frames, the still ones no longer show what the noise is.
MOST_MOTION_SHARE = 0.5


@dataclass
class Angiogram:
    """Everything is in the cells of `grid`.

    `brightness` is (frames, depths, across), and 0 outside vessels. `searched`, `seen` and `covered` are the columns,
    as (frames, across), that were looked at; that had their slab; and that have a vessel in it. The frames that
    `moved` have none of these. `clipped` is each frame's (clipped, all) cells of vessel. `threshold` is NaN if there
    was no skin to measure the noise in. `reach_um` is the `Survey`'s. `inside` is the columns that were asked about.
    """

    grid: Grid
    threshold: float
    stated: bool
    reach_um: float
    moved: Mask
    brightness: NDArray[np.uint8]
    searched: Mask
    seen: Mask
    covered: Mask
    clipped: NDArray[np.float64]
    flow: Profile
    density: Profile
    inside: Mask

    def motion_share(self, frames: slice = slice(None)) -> float:
        """Of the frames that show skin."""
        with_skin = np.isfinite(self.grid.surface[frames]).any(axis=1)
        return float(self.moved[frames].sum() / max(int(with_skin.sum()), 1))

    @property
    def mostly_moved(self) -> bool:
        return self.motion_share() > MOST_MOTION_SHARE


def check_threshold(threshold: object) -> None:
    if threshold is not None and (isinstance(threshold, str) or not as_numbers([threshold])):
        raise InputError(f"the flow threshold is {threshold!r}; give one number, in the flow's own units")


def find_vessels(scan: Scan, layers: Layers, threshold: float | None = None, inside: Mask | None = None) -> Angiogram:
    """The scan must have flow. Without a `threshold` in the flow's own units, its noise gives one.

    Only the A-scans `inside` are searched. The noise is still the whole scan's, so all its parts have one threshold.
    """
    grid = Grid.of(scan, layers)
    (frames, across), surveyed = grid.surface.shape, survey(scan, grid)
    searched, seen, covered = np.zeros((3, frames, across), bool)
    asked = np.ones_like(seen) if inside is None else inside[:, grid.columns // 2 :: grid.columns][:, :across]
    angiogram = Angiogram(
        grid,
        threshold if threshold is not None else surveyed.threshold if surveyed else np.nan,
        threshold is not None,
        surveyed.reach_um if surveyed else 0.0,
        surveyed.moved & asked.any(axis=1) if surveyed else np.zeros(frames, bool),
        np.zeros((frames, grid.depths, across), np.uint8),
        searched,
        seen,
        covered,
        np.zeros((frames, 2)),
        Profile(grid),
        Profile(grid),
        asked,
    )
    if surveyed:
        still = np.flatnonzero(~surveyed.moved & (asked & np.isfinite(grid.surface)).any(axis=1)).tolist()
        list(cores.in_order(lambda frame: _add_frame(angiogram, scan, surveyed, frame), still))
    angiogram.grid = replace(grid, surface=np.where(asked, grid.surface, np.nan), dej=np.where(asked, grid.dej, np.nan))
    return angiogram


def _add_frame(angiogram: Angiogram, scan: Scan, surveyed: Survey, frame: int) -> None:
    cells = FlowCells.of(scan, angiogram.grid, frame)
    found = detected(cells, surveyed.noise, angiogram.threshold if angiogram.stated else None)
    searched = angiogram.searched[frame] = cells.vascular.any(axis=0) & ~found.streaked & angiogram.inside[frame]
    seen = searched & (cells.slab.sum(axis=0) >= LEAST_OF_SLAB * SLAB_UM / CELL_UM)
    vessel = (found.strength > 0) & searched
    covered = (vessel & cells.slab).any(axis=0)
    seen &= covered | (surveyed.visible_um(cells, found.thresholds) >= SHADOW_REACH * surveyed.reach_um)
    angiogram.seen[frame], angiogram.covered[frame] = seen, seen & covered
    angiogram.brightness[frame][vessel] = 1 + 254 * np.minimum(np.log2(found.strength[vessel]) / DOUBLINGS, 1)

    flow = found.flow + np.where(searched, np.float32(0), np.float32("nan"))
    angiogram.flow.add(frame, flow)
    angiogram.density.add(frame, vessel + 0 * flow)
    if scan.calibration.flow == "colour":
        clipped = angiogram.grid.cells(_at_the_cap(scan, frame), frame)
        blood = cells.slab & angiogram.inside[frame] & (vessel | (clipped >= CLIPPED_CELL))
        angiogram.clipped[frame] = clipped[blood].sum(), blood.sum()


def _at_the_cap(scan: Scan, frame: int) -> Mask:
    """A colour export's red is grey plus flow, and stops at the top of its type."""
    assert scan.flow is not None
    grey, calibration, top = scan.pixels[frame], scan.calibration, np.iinfo(scan.flow.dtype).max
    if calibration.squared:
        grey = np.sqrt(grey).round()
    elif calibration.db_scale:
        step, offset = calibration.db_scale
        grey = ((grey - offset) / step).round()
    return np.asarray(scan.flow[frame] >= top - grey)

"""A first look at a sample of the columns of every frame, to measure the noise and find the frames that moved."""

from dataclasses import dataclass, fields, replace

import numpy as np

from skinoct.layers import Floats
from skinoct.scan import Scan
from skinoct.vessels.cells import CELL_UM, Grid, Mask
from skinoct.vessels.frame import FlowCells
from skinoct.vessels.noise import Noise
from skinoct.vessels.sums import ratio

# About this many columns of cells measure the noise, and at least this many of each frame tell whether it moved.
SAMPLED_COLUMNS, LEAST_PER_FRAME = 2400, 20
# The columns with the least flow are the first guess at those with no vessel, so vessels may cover all the rest.
QUIET_SHARE = 0.25
# They cover more if this share of those columns' cells is this many spreads over the noise of the very quietest.
CROWDED_SHARE, CROWDED_SPREADS, QUIETEST_SHARE = 0.003, 8.0, 0.03
# Any other column then counts as noise if it stays under this many spreads, and the noise is measured again. A faint
# vessel does not stand out in one cell, so the mean of a run of cells must stay under this share of the threshold.
CLEAR_SPREADS, CLEAR_RUN_SHARE, RUN_CELLS, ROUNDS = 4.0, 0.85, 5, 4
# A frame moved if its avascular flow stands out by this many standard deviations of the frames, kept within these
# bounds in spreads of the noise: less does no harm, and more is never the frames' ordinary scatter.
MOTION_DEVIATIONS, MOTION_SPREADS = 4.0, (0.6, 3.0)
MOST_BLANK_EPIDERMIS = 0.25
# Fewer plainly bright cells than this are specks of noise, and say nothing of a vessel's flow.
LEAST_VESSEL_SHARE = 0.003
SD_PER_MEDIAN_DEVIATION = 1.4826
ZONES = ("avascular", "vascular", "slab")


@dataclass(frozen=True)
class Survey:
    """`threshold` is the noise's, at its median over the slab.

    `masked` says that the flow is blank where the signal is weak, and `vessel_flow` is that of a typical vessel.
    `reach_um` is how much of the slab could show a vessel, in a typical column.
    """

    noise: Noise
    threshold: float
    moved: Mask
    masked: bool
    vessel_flow: float
    reach_um: float = 0.0

    def visible_um(self, cells: FlowCells, thresholds: Floats) -> Floats:
        """How much of each column's slab could show a vessel. As the signal fades, noise rises to a vessel's flow."""
        visible = cells.slab & (thresholds < self.vessel_flow)
        return np.asarray(CELL_UM * (visible & ~cells.blank if self.masked else visible).sum(axis=-2))


def survey(scan: Scan, grid: Grid) -> Survey | None:
    """None if there is no flow in any skin."""
    sample = _sample(scan, grid)
    lost = _lost_frames(sample)
    sample = replace(sample, **{zone: getattr(sample, zone) & ~lost[:, None, None] for zone in ZONES})
    # With no DEJ anywhere, vessels are still looked for, for the profile from the surface.
    searched = sample.slab if sample.slab.any() else sample.vascular
    if not (present := searched.any(axis=1)).any():
        return None
    skin = sample.avascular | sample.vascular
    if masked := _is_masked(sample, searched):
        searched, skin = searched & ~sample.blank, skin & ~sample.blank
    mean_flow = ratio(np.where(searched, sample.smooth, 0).sum(axis=1), searched.sum(axis=1))
    quiet_share = _quiet_share(sample, skin, mean_flow)
    clear = mean_flow <= np.nanquantile(mean_flow, quiet_share)
    every = slice(None, None, max(int(present.sum()) // SAMPLED_COLUMNS, 1))
    for _ in range(ROUNDS):
        used = clear[:, None] & skin
        frames = every if used[every].any() else slice(None)
        noise = Noise.of(sample.smooth[frames], sample.level[frames], used[frames])
        background, spread = noise.at(sample.level)
        standard = (sample.smooth - background) / spread
        moved = _moved(standard, sample.avascular) | lost
        still = present & ~moved[:, None]
        clear = _clear(
            np.where(searched, standard, 0), noise.spreads, np.where(still.any(), still, present), quiet_share
        )
    thresholds = background + noise.spreads * spread
    plain = sample.smooth[searched & (standard > CLEAR_SPREADS) & ~moved[:, None, None]]
    vessel_flow = float(np.median(plain)) if plain.size >= LEAST_VESSEL_SHARE * searched.sum() else np.inf
    found = Survey(noise, float(np.median(thresholds[searched])), moved, masked, vessel_flow)
    return replace(found, reach_um=float(np.median(found.visible_um(sample, thresholds)[present])))


def _lost_frames(sample: FlowCells) -> Mask:
    """Those with no flow at all, in a scan whose other frames have noise. They are left out as if they had moved."""
    skin = sample.avascular | sample.vascular
    empty = skin.any(axis=(1, 2)) & ~(skin & ~sample.blank).any(axis=(1, 2))
    epidermis = sample.avascular[~empty]
    return np.asarray(empty & ((sample.blank[~empty] & epidermis).sum() < MOST_BLANK_EPIDERMIS * epidermis.sum()))


def _quiet_share(sample: FlowCells, skin: Mask, mean_flow: Floats) -> float:
    """The share of the columns that can be taken to have no vessel."""
    quietest, quiet = (
        skin & (mean_flow <= np.nanquantile(mean_flow, share))[:, None] for share in (QUIETEST_SHARE, QUIET_SHARE)
    )
    background, spread = Noise.of(sample.smooth, sample.level, quietest).at(sample.level)
    bright = (sample.smooth > background + CROWDED_SPREADS * spread)[quiet]
    return QUIETEST_SHARE if bright.mean() > CROWDED_SHARE else QUIET_SHARE


def _clear(standard: Floats, spreads: float, candidates: Mask, least_share: float) -> Mask:
    """The columns that show no vessel, or else those that show the least."""
    from scipy.ndimage import uniform_filter1d  # It is slow to load, and most scans have no flow.

    runs = uniform_filter1d(standard, RUN_CELLS, axis=1)
    suspicion = np.maximum(standard.max(axis=1) / CLEAR_SPREADS, runs.max(axis=1) / (CLEAR_RUN_SHARE * spreads))
    return np.asarray(candidates & (suspicion <= max(np.quantile(suspicion[candidates], least_share), 1)))


def _is_masked(sample: FlowCells, searched: Mask) -> bool:
    """Whether blank cells are those with too little signal. If the epidermis is blank too, they just have no flow."""
    blank_epidermis = (sample.blank & sample.avascular).sum() >= MOST_BLANK_EPIDERMIS * sample.avascular.sum()
    return not blank_epidermis and bool((searched & ~sample.blank).any())


def _sample(scan: Scan, grid: Grid) -> FlowCells:
    """Columns of cells are cut out with their two neighbours, which the smoothing needs."""
    frames, across = grid.surface.shape
    count = min(max(SAMPLED_COLUMNS // frames, LEAST_PER_FRAME), across)
    centres = ((np.arange(count) + 0.5) * across / count).astype(int)
    strips = grid.only((centres[:, None] + [-1, 0, 1]).clip(0, across - 1).ravel())
    found: dict[str, list[Floats]] = {field.name: [] for field in fields(FlowCells)}
    for frame in range(frames):
        for name, cells in vars(FlowCells.of(scan, strips, frame)).items():
            found[name].append(cells[:, 1::3].copy())
    return FlowCells(**{name: np.array(cells) for name, cells in found.items()})


def _moved(standard: Floats, avascular: Mask) -> Mask:
    """Motion shows as flow where there can be none. A vessel that runs along a frame does not."""
    levels = np.array(
        [np.median(cells[at]) if at.any() else np.nan for cells, at in zip(standard, avascular, strict=True)]
    )
    if not (known := levels[~np.isnan(levels)]).size:
        return np.zeros(len(levels), bool)
    scatter = SD_PER_MEDIAN_DEVIATION * np.median(np.abs(known - np.median(known)))
    return np.asarray(levels > np.clip(MOTION_DEVIATIONS * scatter, *MOTION_SPREADS))

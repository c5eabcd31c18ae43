"""Reasons to look at a frame before using its numbers."""

import math
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from cv2 import INTER_AREA, medianBlur, resize
from numpy.typing import NDArray

from skinoct.errors import LEARN
from skinoct.layers import Floats, Layers, bridged
from skinoct.measurement.roughness import frame_steps
from skinoct.measurement.thickness import first_layer
from skinoct.scan import Scan
from skinoct.values import Pixels, extremes

EXPLANATIONS = {
    "assumed_scale": "no spacing was given (--spacing-um), so the model assumed a scale and results are in pixels only",
    "clipped_surface": "the skin runs out of the top of the frame",
    "low_signal": "the skin is barely brighter than the noise",
    "shadow": "shadows cover part of the skin",
    "motion": "the skin moved between frames",
    "steep": "part of the surface is steeper than 20 degrees, where thickness along the beam reads high",
    "dej_lost": "no DEJ can be followed under part of the skin, although it is well lit; a lesion there is missing "
    "from the thickness",
    "other_skin": "it does not look like the kind of skin that was stated",
    "low_coverage": "a thickness was measured in less than 70% of the columns",
    "low_confidence": "the boundary is too faint to be placed with confidence",
    "saturated": "a layer reaches the top of the scan's scale, so it has no attenuation",
    "impossible_attenuation": "a layer's fitted attenuation is negative or above that of any tissue, so it is not "
    "given (check the intensity scale and the focus)",
    "no_original": "its file has been moved or changed, so it has no attenuation and no checks of the image",
}

# Brightness is sampled in this many blocks across a frame, at these depths from the surface.
BLOCKS, COLUMNS_PER_BLOCK = 48, 4
TISSUE_UM, AIR_UM = np.linspace(30, 200, 12), np.linspace(-200, -40, 12)
TOP_UM, BOTTOM_SHARES = np.linspace(5, 60, 12), np.linspace(0.9, 0.99, 12)
# A frame is flagged when this share of its blocks is affected.
CLIPPED_SHARE, SHADOW_SHARE, STEEP_SHARE = 0.05, 0.1, 0.1
# The signal is low when this share of the tissue's pixels is no brighter than this percentile of the air's, which is
# at about 8 dB over the noise. Ranks make the rule the same on any grey scale.
DROWNED_PERCENT, NOISE_PERCENTILE = 25, 90
# A shadow keeps less than this share of the frame's usual tissue level: about 12 dB lost on a logarithmic scan.
SHADOW_LEVEL = 0.55
STEEP_SLOPE = math.tan(math.radians(20))
MOTION_UM = 25.0
LOW_COVERAGE = 0.7
LOW_CONFIDENCE = 0.3
# A picture is judged in this many blocks each way. It is layered if its rows vary this many times as much as its
# columns, and a row is lit if it has this share of the brightest one's signal.
SECTION_BLOCKS, LAYERED, LIT_SHARE = 64, 3.0, 0.1


@dataclass(frozen=True)
class Inspection:
    flags: dict[str, NDArray[np.bool_]]  # for names in `EXPLANATIONS`, the frames that each applies to
    lit: NDArray[np.bool_]  # (frames, width): the columns whose tissue is neither in shadow nor lost in noise


def inspected(scan: Scan, layers: Layers, inside: NDArray[np.bool_], bare: NDArray[np.bool_]) -> Inspection:
    """Check the picture and the lines of each frame, in the A-scans `inside`. A shadow is judged against its frame."""
    depth_um, lateral_um = scan.calibration.working_step_um
    frames, _, width = scan.pixels.shape
    columns = np.linspace(0, width - 1, BLOCKS * COLUMNS_PER_BLOCK).astype(int)
    surface, corneum = layers.surface[:, columns], layers.stratum_corneum[:, columns]
    thickness, layer_confidence = first_layer(layers)
    measured = np.isfinite(thickness) & inside
    sampled = inside[:, columns]
    blocks = sampled.reshape(frames, BLOCKS, -1).any(axis=2)

    def share(affected: NDArray[np.bool_], among: NDArray[np.bool_] = blocks) -> Floats:
        return np.asarray((affected & among).sum(axis=1) / np.maximum(among.sum(axis=1), 1))

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # statistics of no columns are NaN
        # A thick stratum corneum is dark by nature, so the living tissue is what is sampled. Gaps are bridged
        # because a shadow dark enough to hide the surface is still a shadow.
        living = np.array(
            [bridged(top if np.isnan(sc).all() else sc, ends=np.nan) for top, sc in zip(surface, corneum, strict=True)]
        )
        skin, air, bottom, top = np.stack(
            [_sampled(scan.pixels[at], surface[at], living[at], columns, depth_um) for at in range(frames)], axis=1
        )
        # Where no air shows above the skin, the bottom of the frame stands in for it.
        air = np.where(np.isnan(air).all(axis=(1, 2), keepdims=True), bottom, air)
        floor, noise = np.nanpercentile(air, [50, NOISE_PERCENTILE], axis=(1, 2))[..., None]
        drowned = (
            np.nanpercentile(np.where(sampled[:, None], skin, np.nan), DROWNED_PERCENT, axis=(1, 2)) <= noise[:, 0]
        )
        tissue = _blocks(skin) - floor
        usual = np.nanpercentile(tissue, 60, axis=1, keepdims=True)
        block_surface = _blocks(surface[:, None])
        clipped = (block_surface < 2) | (np.isnan(block_surface) & (_blocks(top) - floor > SHADOW_LEVEL * usual))
        slope = np.abs(np.diff(block_surface)) * depth_um / (lateral_um * width / BLOCKS)
        confidence = np.nanmean(np.where(measured, layer_confidence, np.nan), axis=1)
        steps = frame_steps(layers.surface)
        jumps = np.abs(steps - np.nanmedian(steps)) * depth_um > MOTION_UM

    flags = {
        "assumed_scale": np.full(frames, scan.spacing_um is None),
        "clipped_surface": share(clipped) >= CLIPPED_SHARE,
        "low_signal": drowned,
        "shadow": share((tissue < SHADOW_LEVEL * usual) & ~clipped) >= SHADOW_SHARE,
        "motion": np.r_[False, jumps],
        "steep": share(slope > STEEP_SLOPE, blocks[:, 1:] | blocks[:, :-1]) >= STEEP_SHARE,
        "other_skin": np.full(frames, layers.skin_doubted),
        "low_coverage": measured.any(axis=1) & (share(measured, inside & ~bare) < LOW_COVERAGE),
        "low_confidence": confidence < LOW_CONFIDENCE,
    }
    lit = (tissue >= SHADOW_LEVEL * usual) & ~drowned[:, None]
    return Inspection(flags, lit[:, np.arange(width) * BLOCKS // width])


def why_not_measurable(scan: Scan, layers: Layers, frames: range) -> str:
    part = slice(frames.start, frames.stop)
    if reasons := Counter(filter(None, layers.declined[part])):
        return reasons.most_common(1)[0][0]
    if np.isfinite(layers.surface[part]).any():
        return "a surface was found, but no DEJ under it"
    lowest, highest = extremes(scan.pixels[part])
    if not lowest < highest:
        return "the image is blank"
    if not scan.is_large_enough():
        return f"the frame is too small to tell skin by; check its spacing, or else, {LEARN}"
    if _is_a_cross_section(scan.pixels[frames[len(frames) // 2]]):
        return f"this is a cross-section, but the model finds no skin surface in it; {LEARN}"
    return "no skin surface was found; the image must be an OCT B-scan with the probe at the top"


def _is_a_cross_section(frame: Pixels) -> bool:
    """Whether a picture lies in layers and fades with depth, as one does that was lit from the top."""
    blocks = resize(np.nan_to_num(frame.astype(np.float32)), (SECTION_BLOCKS,) * 2, interpolation=INTER_AREA)
    by_row, by_column = (medianBlur(blocks.mean(axis=axis)[None], 5)[0] for axis in (1, 0))
    signal = by_row - by_row.min()
    lit = np.flatnonzero(signal > LIT_SHARE * signal.max())
    is_layered = by_row.var() > max(LAYERED * by_column.var(), blocks.var() / LAYERED)
    return bool(is_layered and np.average(np.arange(len(signal)), weights=signal**2) < lit.mean())


def _sampled(frame: Pixels, surface: Floats, living: Floats, columns: NDArray[np.int_], depth_um: float) -> Floats:
    """(4, samples, columns): pixels of the tissue, the air, the frame's bottom and its top. NaN outside the frame."""
    row_0 = np.zeros_like(surface)
    starts = np.array([living, surface, row_0, row_0])
    below = np.array([TISSUE_UM / depth_um, AIR_UM / depth_um, BOTTOM_SHARES * len(frame), TOP_UM / depth_um])
    depths = starts[:, None] + below[:, :, None]
    inside = (depths >= 0) & (depths < len(frame))
    return np.where(inside, frame[np.where(inside, depths, 0).astype(int), columns], np.nan).astype(np.float32)


def _blocks(samples: Floats) -> Floats:
    return np.asarray(np.nanmean(samples.reshape(len(samples), -1, BLOCKS, COLUMNS_PER_BLOCK), axis=(1, 3)))

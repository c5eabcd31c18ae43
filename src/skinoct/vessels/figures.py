"""The figures of a scan's flow, for each frame and for the whole, and whether they can be trusted."""

import math

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.calibration import Calibration
from skinoct.errors import InputError
from skinoct.layers import Floats, Layers, check_layers
from skinoct.outlines import Outline, Part
from skinoct.scan import Scan, check_scan
from skinoct.vessels.angiogram import DOUBLINGS, MOST_MOTION_SHARE, Angiogram, check_threshold, find_vessels
from skinoct.vessels.frame import SLAB_UM
from skinoct.vessels.network import narrowest_resolved_um, network_of
from skinoct.vessels.sums import DepthSums, ratio

EXPLANATIONS = {
    "clipped": "the colour export has clipped the flow in bright tissue, so mean flow reads low; export a pair instead",
    "motion": "a fifth or more of the frames were left out, for motion or for having no flow",
    "faint": "the vessels are barely brighter than the noise, so some will have been missed",
    "crowded": "vessels leave too little clear skin to measure the noise in; state a --flow-threshold",
    "shallow": "the flow fades within 350 µm under the DEJ, so deeper vessels are missed and the plexus reads shallow",
    "low_coverage": "vessels could be looked for in less than half of the columns",
}
CLIPPED_SHARE, FLAGGED_MOTION_SHARE, CROWDED_DENSITY, LOW_COVERAGE = 0.01, 0.2, 0.7, 0.5
# The superficial plexus lies within the first of these under the DEJ. Flow that ends before the second shows none.
SHALLOW_REACH_UM, LEAST_REACH_UM = 350.0, 150.0
# Vessels are faint if their median flow is under this many times the threshold's height over the background.
FAINT_STRENGTH = 1.6
# Noise alone gives less than these: a density seen from above, and a peak of the density at one depth.
LEAST_DENSITY, LEAST_PEAK = 0.01, 0.003
# A narrower field holds no length of vessel worth measuring.
LEAST_NETWORK_UM = 500.0

Row = dict[str, str | float]


def measure_vessels(
    scan: Scan, layers: Layers, *, flow_threshold: float | None = None, within: Outline | None = None
) -> pd.DataFrame:
    """Measure the blood vessels under a scan's DEJ. The method has been checked on simulated flow only.

    Frames with motion are left out, and the false flow under each vessel is suppressed.

    Parameters
    ----------
    scan : Scan
        With flow and a spacing. The vessels' length and diameter need the frame step too.
    layers : Layers
        Its boundaries, from `segment` or your own.
    flow_threshold : float, optional
        The flow above which there is a vessel, in the flow's own units. Without it, the scan's noise gives one.
    within : Outline, optional
        Measure only this part of the scan. The threshold is still the whole scan's, and the coverage is the outline's.

    Returns
    -------
    pandas.DataFrame
        One row. `vessel_density` is the share of the area, from 0 to 1, that has a vessel within 500 µm under the DEJ.
        `plexus_depth_um` is the depth under the surface at which the density first reaches half of its peak.
        `flow_status` and `flow_reason` say whether the figures can be trusted, and what cannot be measured is NaN.

    Examples
    --------
    >>> skin = skinoct.Skin(vessels=skinoct.Vessels(density=0.3))
    >>> sample = skinoct.simulate(1, skin, skinoct.Scanner((6, 300, 300), surface_um=200))
    >>> found = skinoct.measure_vessels(sample.scan, sample.layers).iloc[0]
    >>> bool(abs(found["vessel_density"] - sample.vessels.density) < 0.06)
    True
    """
    check_scan(scan)
    check_layers(layers, scan.pixels.shape)
    check_threshold(flow_threshold)
    if scan.flow is None:
        cause = scan.calibration.refused_flow or "read a colour or a paired export, or give Scan(..., flow=array)"
        raise InputError(f"this scan has no flow: {cause}")
    inside = None if within is None else Part.of(within, scan.pixels.shape).inside
    row = whole_row(find_vessels(scan, layers, flow_threshold, inside), scan.calibration)
    return pd.DataFrame([{name: row[name] for name in columns.in_order(row)}])


def frame_rows(angiogram: Angiogram, calibration: Calibration) -> list[Row]:
    return [_row(angiogram, calibration, slice(at, at + 1)) for at in range(len(angiogram.moved))]


def whole_row(angiogram: Angiogram, calibration: Calibration) -> Row:
    row = _row(angiogram, calibration, slice(None))
    row |= dict.fromkeys(("vessel_length_per_mm", "vessel_diameter_um", "resolved_diameter_um"), math.nan)
    steps_um = calibration.frame_step_um, angiogram.grid.columns * calibration.lateral_step_um
    if (
        row["flow_status"] != "not_measurable"
        and (np.multiply(angiogram.seen.shape, steps_um) >= LEAST_NETWORK_UM).all()
    ):
        covered, seen = (_across_motion(each, angiogram.moved) for each in (angiogram.covered, angiogram.seen))
        network = network_of(covered, seen, steps_um)
        row["vessel_length_per_mm"], row["vessel_diameter_um"] = network.length_per_mm, network.diameter_um
        row["resolved_diameter_um"] = narrowest_resolved_um(steps_um)
    return row


def refused_row(calibration: Calibration) -> Row:
    return {"flow_status": "not_measurable", "flow_reason": calibration.refused_flow, "flow_flags": ""}


def _row(angiogram: Angiogram, calibration: Calibration, frames: slice) -> Row:
    moved, seen = angiogram.moved[frames], angiogram.seen[frames]
    covered, counted = (_across_motion(each.sum(axis=1), moved).sum() for each in (angiogram.covered[frames], seen))
    figures = {
        "vessel_density": float(ratio(covered, counted)),
        "plexus_depth_um": _plexus_um(angiogram.density.surface, frames),
        "plexus_under_dej_um": _plexus_um(angiogram.density.dej, frames),
        "superficial_flow": angiogram.flow.dej.in_slab(0, SLAB_UM / 2, frames),
        "deep_flow": angiogram.flow.dej.in_slab(SLAB_UM / 2, SLAB_UM, frames),
    }
    if figures["vessel_density"] < LEAST_DENSITY:
        figures |= dict.fromkeys(("plexus_depth_um", "plexus_under_dej_um"), math.nan)
    with_skin = np.isfinite(angiogram.grid.surface[frames]).any(axis=1)
    motion, coverage = (
        angiogram.motion_share(frames),
        seen.sum() / max(int(angiogram.inside[frames][with_skin].sum()), 1),
    )
    clipped = float(np.nan_to_num(ratio(*angiogram.clipped[frames].sum(axis=0))))
    raised = {
        "clipped": clipped >= CLIPPED_SHARE,
        "motion": FLAGGED_MOTION_SHARE <= motion <= MOST_MOTION_SHARE,
        "faint": figures["vessel_density"] >= LEAST_DENSITY and _is_faint(angiogram, frames),
        "crowded": figures["vessel_density"] > CROWDED_DENSITY and not angiogram.stated,
        "shallow": 0 < angiogram.reach_um < SHALLOW_REACH_UM,
        "low_coverage": 0 < coverage < LOW_COVERAGE,
    }
    flags = [name for name in raised if raised[name]]
    status, reasons = "flagged" if flags else "ok", [EXPLANATIONS[name] for name in flags]
    if obstacle := _obstacle(angiogram, calibration, frames, motion):
        status, reasons = "not_measurable", [obstacle, *reasons]
        # The plexus's depth under the surface needs no slab, and no DEJ.
        lacks_only_slab = calibration.spacing_um and motion <= MOST_MOTION_SHARE
        figures |= {name: math.nan for name in figures if name != "plexus_depth_um" or not lacks_only_slab}
    return {
        "flow_status": status,
        "flow_reason": "; ".join(reasons),
        "flow_flags": " ".join(flags),
        **figures,
        "flow_coverage": float(coverage),
        "flow_reach_um": angiogram.reach_um if calibration.spacing_um else math.nan,
        "flow_motion_frames": int(moved.sum()),
        "flow_clipped": clipped if calibration.flow == "colour" else math.nan,
        "flow_threshold": angiogram.threshold,
        "flow_threshold_source": "user" if angiogram.stated else "noise",
        "flow_source": str(calibration.flow),
    }


def _obstacle(angiogram: Angiogram, calibration: Calibration, frames: slice, motion: float) -> str:
    grid = angiogram.grid
    if not calibration.spacing_um:
        return "no spacing was given (--spacing-um), so no slab can be placed"
    if not np.isfinite(grid.surface[frames]).any():
        return "there is no skin surface to measure from"
    if motion > MOST_MOTION_SHARE:
        which = "this frame" if len(angiogram.moved[frames]) == 1 else "most frames"
        return f"the skin moved in {which}, or no flow was recorded"
    if not np.isfinite(grid.dej[frames]).any():
        return "there is no DEJ to place the slabs under"
    if not angiogram.seen[frames].any():
        return f"the flow does not reach {SLAB_UM:g} µm under the DEJ"
    if angiogram.reach_um < LEAST_REACH_UM:
        return f"the signal is too weak for flow, which fades within {LEAST_REACH_UM:g} µm under the DEJ"
    return ""


def _is_faint(angiogram: Angiogram, frames: slice) -> bool:
    limit = 1 + int(254 * math.log2(FAINT_STRENGTH) / DOUBLINGS)
    bright = sum(np.count_nonzero(frame > limit) for frame in angiogram.brightness[frames])
    return bool(2 * bright < np.count_nonzero(angiogram.brightness[frames]))


def _plexus_um(density: DepthSums, frames: slice) -> float:
    """Where the density first reaches half of its peak, between the two depths either side."""
    by_depth = np.nan_to_num(density.by_depth(frames))
    if (peak := by_depth.max()) < LEAST_PEAK:
        return math.nan
    first = int(np.argmax(by_depth >= peak / 2))
    either_side = slice(max(first - 1, 0), first + 1)
    return float(np.interp(peak / 2, by_depth[either_side], density.depths_um[either_side]))


def _across_motion(by_frame: Floats, moved: Floats) -> Floats:
    """With the frames either side standing in for those that moved. A vessel runs on through them, so this keeps its
    centre line whole, and each part of the field at its proper weight."""
    if not moved.any() or moved.all():
        return by_frame
    still = np.flatnonzero(~moved)
    place = np.interp(np.arange(len(moved)), still, np.arange(len(still)))
    before, after = (by_frame[still[at.astype(int)]].astype(np.float32) for at in (np.floor(place), np.ceil(place)))
    return (before.T + (after - before).T * (place % 1)).T

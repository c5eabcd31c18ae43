"""The published methods draw a line through anything. The bundled model says where there is something to draw."""

from collections.abc import Sequence

import numpy as np

from skinoct.layers import Depths, Layers, SkinKind
from skinoct.segmentation import declining
from skinoct.segmentation.model import FramePins

# Where the bundled model gives no reason or one of these, it is thin skin, and another method may place its DEJ.
THIN_SKIN_REASONS = ("", declining.TOO_FAINT, declining.DISPUTED)
# As logarithms of a ratio: two thicknesses agree within the first, and beyond the second are not of the same layer.
AGREEMENT, OTHER_LAYER = 0.35, 0.7


def blank_unfounded(
    depths: Depths,
    doubts: Sequence[str],
    bundled: Layers,
    pins: Sequence[FramePins],
    check: str,
    trained_on: Sequence[SkinKind | None] = (),
) -> list[str]:
    """Blank `depths` in place, as `Settings.skin_check` says, and return the reason for each frame that is declined.

    `doubts` are the method's own, by frame. A frame with anchors is left alone: whoever placed them can see it.
    """
    free = np.array([[not any(frame)] for frame in pins])
    depths[0, free & np.isnan(bundled.surface)] = np.nan
    if check == "trained" and trained_on and bundled.skin not in trained_on:
        depths[2, free[:, 0]] = np.nan
        return [declining.UNLIKE_THE_TRAINING] * len(pins) if bundled.skin else list(bundled.declined)
    if check in ("surface", "trained"):
        return [""] * len(pins)
    if bundled.skin == "thick":
        depths[2, free[:, 0]] = np.nan
        return [declining.THICK_SKIN] * len(pins)
    if check == "layers":
        depths[2, free & np.isnan(bundled.dej)] = np.nan
        return list(bundled.declined)
    reasons = [""] * len(pins)
    for frame in np.flatnonzero(free[:, 0] & np.isfinite(depths[0]).any(axis=1)).tolist():
        gap = _gap(depths[2, frame] - depths[0, frame], bundled.epidermis_px[frame])
        if bundled.declined[frame] not in THIN_SKIN_REASONS:
            reasons[frame] = bundled.declined[frame]
        elif gap > OTHER_LAYER:
            reasons[frame] = declining.CONTRADICTED
        elif np.isnan(gap) or gap > AGREEMENT:
            reasons[frame] = doubts[frame]
        if reasons[frame]:
            depths[2, frame] = np.nan
    return reasons


def kinds_among(found: Sequence[SkinKind | None]) -> list[SkinKind | None]:
    """What a model has been trained on, from the bundled model's kind for each scan.

    None is whatever that model cannot tell. A few such scans among many do not make a model fit for them all.

    Examples
    --------
    >>> kinds_among(["thin", "thin", None]), kinds_among([None, None, "thick"])
    (['thin'], [None, 'thick'])
    """
    return [kind for kind in dict.fromkeys(found) if kind or 2 * found.count(None) >= len(found)]


def _gap(thickness: Depths, other: Depths) -> float:
    """NaN if no column has both."""
    both = (thickness > 0) & (other > 0)
    return float(abs(np.log(thickness[both].mean() / other[both].mean()))) if both.any() else np.nan

"""The measurements of each frame and of a whole scan, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.layers import Layers, Mask, check_layers
from skinoct.measurement.profile import DEFAULT_SETTINGS, DepthAnalysis, DepthSettings
from skinoct.measurement.quality import EXPLANATIONS, LOW_COVERAGE, inspected, why_not_measurable
from skinoct.measurement.quantities import MEASUREMENTS, Findings
from skinoct.measurement.thickness import first_layer
from skinoct.outlines import Outline, Part
from skinoct.scan import Scan, check_scan

# A scan takes a flag that this share of its frames has. One jump between frames is enough to say that it moved.
FLAGGED_FRAME_SHARE = 0.2
ALL_BARE = "a reviewer marked all of it as having no epidermis"


def measure(
    scan: Scan, layers: Layers, *, level_at_um: float | None = None, flow_threshold: float | None = None
) -> pd.DataFrame:
    """Measure each frame of a scan.

    Parameters
    ----------
    scan : Scan
        The pixels and their calibration. Without a spacing, the columns in µm are NaN.
    layers : Layers
        Its boundaries, from `segment` or your own.
    level_at_um : float, optional
        A depth under the surface, at which the mean signal is given as `level_db` or `level_grey`. It needs no DEJ.
    flow_threshold : float, optional
        As for `measure_vessels`, whose columns are given too if the scan has flow.

    Returns
    -------
    pandas.DataFrame
        A row for each frame: status, thickness, roughness, attenuation and calibration.

    Examples
    --------
    >>> scan = skinoct.Scan(np.zeros((100, 50)), spacing_um=(4.0, 5.0))
    >>> layers = skinoct.Layers(surface=[10.0] * 50, dej=[34.0] * 50)
    >>> skinoct.measure(scan, layers)[["frame", "epidermis_px", "epidermis_um"]]
       frame  epidermis_px  epidermis_um
    0      0          24.0          96.0
    """
    return measured(scan, layers, settings=DepthSettings(level_at_um, flow_threshold)).frames


def summarise(
    scan: Scan,
    layers: Layers,
    *,
    level_at_um: float | None = None,
    flow_threshold: float | None = None,
    within: Outline | None = None,
) -> pd.DataFrame:
    """Measure a scan as a whole, or one outline in it.

    Parameters
    ----------
    scan : Scan
        The pixels and their calibration.
    layers : Layers
        Its boundaries, from `segment` or your own.
    level_at_um, flow_threshold : float, optional
        As for `measure`.
    within : Outline, optional
        Measure only this part of the scan. Its status and its coverage are then its own, and its size is given too.

    Returns
    -------
    pandas.DataFrame
        One row, pooled over the measured columns of all frames, with Sa and Sq for a volume.

    Examples
    --------
    >>> scan = skinoct.Scan(np.zeros((2, 100, 50)), spacing_um=(4.0, 5.0))
    >>> layers = skinoct.Layers(np.full((2, 50), 10), np.repeat([[30], [40]], 50, axis=1))
    >>> skinoct.summarise(scan, layers)[["frames", "epidermis_um"]]
       frames  epidermis_um
    0       2         100.0
    >>> first = skinoct.Outline("first", [(0, 0), (20, 0), (20, 1), (0, 1)])
    >>> skinoct.summarise(scan, layers, within=first)[["outline_width_mm", "coverage", "epidermis_um"]]
       outline_width_mm  coverage  epidermis_um
    0               0.1       1.0          80.0
    """
    check_scan(scan)
    part = None if within is None else Part.of(within, scan.pixels.shape)
    return measured(scan, layers, settings=DepthSettings(level_at_um, flow_threshold), part=part).whole


@dataclass(frozen=True)
class Measurements:
    """A row for each frame, and one for the whole scan. `depths` has its profile and its vessels."""

    frames: pd.DataFrame
    whole: pd.DataFrame
    depths: DepthAnalysis


def measured(
    scan: Scan,
    layers: Layers,
    excluded: Mapping[int, str] | None = None,
    flags: Sequence[str] = (),
    settings: DepthSettings = DEFAULT_SETTINGS,
    *,
    part: Part | None = None,
    bare: Mask | None = None,
) -> Measurements:
    """`excluded` gives the reason for each frame that is to be left out. `flags` are raised on every other frame.

    With a `part`, only that is measured. `bare` marks the A-scans that are known to have no epidermis.
    """
    check_scan(scan)
    check_layers(layers, scan.pixels.shape)
    excluded, count = excluded or {}, len(scan.pixels)
    inside = part.inside if part else np.ones(layers.surface.shape, bool)
    asked = inside.any(axis=1)
    layers, counted = layers.without(list(excluded)), asked & ~np.isin(np.arange(count), list(excluded))
    a_scans = inside & counted[:, None]
    bare = np.zeros_like(inside) if bare is None else bare & a_scans & np.isnan(first_layer(layers)[0])
    depths = DepthAnalysis(scan, layers, settings, part.inside if part else None)
    inspection = inspected(scan, layers, inside, bare)
    layers = layers.within(depths.inside)
    found = Findings(a_scans, bare, depths, inspection.lit, flags=inspection.flags | dict.fromkeys(flags, counted))
    for measurement in MEASUREMENTS:
        measurement(scan, layers, found)

    def verdict(frames: range, raised: list[str]) -> dict[str, str]:
        if not counted[frames].any():
            return {
                "status": "excluded",
                "reason": "; ".join(dict.fromkeys(excluded[at] for at in frames if asked[at])),
                "flags": "",
            }
        reasons = [EXPLANATIONS[name] for name in raised]
        if found.by_frame["coverage"][frames].any():
            status = "flagged" if raised else "ok"
        elif bare[frames].any() and np.array_equal(bare[frames], a_scans[frames]):
            status, reasons = "not_measurable", [ALL_BARE, *reasons]
        else:
            status, reasons = "not_measurable", [why_not_measurable(scan, layers, frames), *reasons]
        return {"status": status, "reason": "; ".join(reasons), "flags": " ".join(raised)}

    flagged = {name: frames & counted for name, frames in found.flags.items()}
    least = FLAGGED_FRAME_SHARE * max(int(counted.sum()), 1)
    raised = {name: bool(frames.sum() >= least) for name, frames in flagged.items()}
    raised |= {"motion": bool(flagged["motion"].any()), "low_coverage": 0 < found.whole["coverage"] < LOW_COVERAGE}
    raised |= found.scan_flags
    whole = (
        verdict(range(count), [name for name in raised if raised[name]]) | {"frames": int(asked.sum())} | found.whole
    )
    whole |= {"outline": part.name, **part.size(scan.calibration)} if part else {}
    verdicts = [verdict(range(at, at + 1), [name for name in flagged if flagged[name][at]]) for at in range(count)]
    by_frame = {"frame": range(count)} | {name: [each[name] for each in verdicts] for name in verdicts[0]}
    by_frame |= found.by_frame
    return Measurements(
        pd.DataFrame({name: by_frame[name] for name in columns.in_order(by_frame)}),
        pd.DataFrame([{name: whole[name] for name in columns.in_order(whole)}]),
        depths,
    )

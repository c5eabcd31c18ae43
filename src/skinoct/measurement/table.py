"""The measurements of each frame and of a whole scan, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct import columns
from skinoct.layers import Layers, check_layers
from skinoct.measurement.profile import DEFAULT_SETTINGS, DepthAnalysis, DepthSettings
from skinoct.measurement.quality import EXPLANATIONS, LOW_COVERAGE, inspected, why_not_measurable
from skinoct.measurement.quantities import MEASUREMENTS, Findings
from skinoct.scan import Scan, check_scan

# A scan takes a flag that this share of its frames has. One jump between frames is enough to say that it moved.
FLAGGED_FRAME_SHARE = 0.2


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
    scan: Scan, layers: Layers, *, level_at_um: float | None = None, flow_threshold: float | None = None
) -> pd.DataFrame:
    """Measure a scan as a whole.

    Parameters
    ----------
    scan : Scan
        The pixels and their calibration.
    layers : Layers
        Its boundaries, from `segment` or your own.
    level_at_um, flow_threshold : float, optional
        As for `measure`.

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
    """
    return measured(scan, layers, settings=DepthSettings(level_at_um, flow_threshold)).whole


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
) -> Measurements:
    """`excluded` gives the reason for each frame that is to be left out. `flags` are raised on every other frame."""
    check_scan(scan)
    check_layers(layers, scan.pixels.shape)
    excluded, count = excluded or {}, len(scan.pixels)
    layers, counted = layers.without(list(excluded)), ~np.isin(np.arange(count), list(excluded))
    depths = DepthAnalysis(scan, layers, settings)
    inspection = inspected(scan, layers)
    found = Findings(counted, depths, inspection.lit, flags=inspection.flags | dict.fromkeys(flags, counted))
    for measurement in MEASUREMENTS:
        measurement(scan, layers, found)

    def verdict(frames: range, raised: list[str]) -> dict[str, str]:
        if not counted[frames].any():
            return {
                "status": "excluded",
                "reason": "; ".join(dict.fromkeys(excluded[at] for at in frames)),
                "flags": "",
            }
        reasons = [EXPLANATIONS[name] for name in raised]
        if found.by_frame["coverage"][frames].any():
            status = "flagged" if raised else "ok"
        else:
            status, reasons = "not_measurable", [why_not_measurable(scan, layers, frames), *reasons]
        return {"status": status, "reason": "; ".join(reasons), "flags": " ".join(raised)}

    flagged = {name: frames & counted for name, frames in found.flags.items()}
    least = FLAGGED_FRAME_SHARE * max(int(counted.sum()), 1)
    raised = {name: bool(frames.sum() >= least) for name, frames in flagged.items()}
    raised |= {"motion": bool(flagged["motion"].any()), "low_coverage": 0 < found.whole["coverage"] < LOW_COVERAGE}
    raised |= found.scan_flags
    whole = verdict(range(count), [name for name in raised if raised[name]]) | {"frames": count} | found.whole
    verdicts = [verdict(range(at, at + 1), [name for name in flagged if flagged[name][at]]) for at in range(count)]
    by_frame = {"frame": range(count)} | {name: [each[name] for each in verdicts] for name in verdicts[0]}
    by_frame |= found.by_frame
    return Measurements(
        pd.DataFrame({name: by_frame[name] for name in columns.in_order(by_frame)}),
        pd.DataFrame([{name: whole[name] for name in columns.in_order(whole)}]),
        depths,
    )

"""The measurements of each frame and of a whole scan, as tables."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.limits import is_large_enough
from skinoct.measurement import roughness
from skinoct.measurement.optics import layer_optics
from skinoct.measurement.quality import EXPLANATIONS, LOW_COVERAGE, frame_flags
from skinoct.measurement.thickness import known_mean, thickness_statistics
from skinoct.scan import Scan

if TYPE_CHECKING:
    import pandas as pd

# A scan takes a flag that this share of its frames has. One jump between frames is enough to say that it moved.
FLAGGED_FRAME_SHARE = 0.2


def measure(scan: Scan, layers: Layers) -> "pd.DataFrame":
    """A row for each frame: status, thickness, roughness, attenuation and calibration.

    Columns in µm are NaN without a spacing.

    Examples
    --------
    >>> scan = Scan(np.zeros((100, 50)), spacing_um=(4.0, 5.0))
    >>> measure(scan, Layers(surface=[10.0] * 50, dej=[34.0] * 50))[["frame", "epidermis_px", "epidermis_um"]]
       frame  epidermis_px  epidermis_um
    0      0          24.0          96.0
    """
    return _table(Measurements(scan, layers).by_frame())


def summarise(scan: Scan, layers: Layers) -> "pd.DataFrame":
    """One row for the whole scan, pooled over its measured columns, with Sa and Sq for a volume."""
    return _table([Measurements(scan, layers).whole()])


def _table(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd  # Half a second that the command line does not need to spend.

    return pd.DataFrame(rows)


class Measurements:
    """Both tables of one scan, for callers that want the two without doing the shared work twice.

    `excluded` gives the reason for each frame that is to be left out. `flags` are raised on every other frame.
    """

    def __init__(
        self, scan: Scan, layers: Layers, excluded: Mapping[int, str] | None = None, flags: Sequence[str] = ()
    ) -> None:
        frames, _, width = scan.pixels.shape
        if layers.surface.shape != (frames, width):
            raise InputError(f"the layers are {layers.surface.shape} but the scan's (frames, width) is {frames, width}")
        self._excluded = excluded or {}
        self._counts = ~np.isin(np.arange(frames), list(self._excluded))
        layers = layers.without(list(self._excluded))
        self._scan, self._layers, self._steps = scan, layers, scan.calibration
        self._flags = {name: where & self._counts for name, where in frame_flags(scan, layers).items()}
        self._flags |= dict.fromkeys(flags, self._counts)
        self._optics = layer_optics(scan, layers)

    def by_frame(self) -> list[dict[str, Any]]:
        frames = len(self._scan.pixels)
        figures, calibration = self._thickness(frames) | self._relief | self._optics, self._calibration()
        return [
            {
                "frame": frame,
                **self._verdict(slice(frame, frame + 1), [name for name, where in self._flags.items() if where[frame]]),
                **{name: float(values[frame]) for name, values in figures.items()},
                **calibration,
            }
            for frame in range(frames)
        ]

    def whole(self) -> dict[str, Any]:
        thickness = {name: float(values[0]) for name, values in self._thickness(1).items()}
        counted = max(int(self._counts.sum()), 1)
        thickness["coverage"] *= len(self._counts) / counted
        raised = {name: where.sum() >= FLAGGED_FRAME_SHARE * counted for name, where in self._flags.items()}
        raised |= {"motion": self._flags["motion"].any(), "low_coverage": 0 < thickness["coverage"] < LOW_COVERAGE}
        depth_um, lateral_um = self._steps.working_step_um
        areal = roughness.areal_relief(self._layers.surface, lateral_um, self._steps.frame_step_um, depth_um)
        areal_um = areal.reshape(1, -1) * self._steps.air_step_um
        return {
            **self._verdict(slice(None), [name for name in raised if raised[name]]),
            "frames": len(self._scan.pixels),
            **thickness,
            **{name: float(known_mean(values)) for name, values in self._relief.items()},
            "sa_um": float(roughness.mean_deviation(areal_um)[0]),
            "sq_um": float(roughness.rms_deviation(areal_um)[0]),
            **{name: float(known_mean(values)) for name, values in self._optics.items()},
            **self._calibration(),
        }

    def _verdict(self, frames: slice, flags: list[str]) -> dict[str, str]:
        layers = self._layers
        if not self._counts[frames].any():
            given = dict.fromkeys(self._excluded[frame] for frame in range(len(self._counts))[frames])
            return {"status": "excluded", "reason": "; ".join(given), "flags": ""}
        reasons = [EXPLANATIONS[name] for name in flags]
        if np.isfinite(layers.dej[frames] - layers.surface[frames]).any():
            status = "flagged" if flags else "ok"
        else:
            status = "not_measurable"
            reasons.insert(0, self._why_not(frames))
        return {"status": status, "reason": "; ".join(reasons), "flags": " ".join(flags)}

    def _why_not(self, frames: slice) -> str:
        if np.isfinite(self._layers.stratum_corneum[frames]).any():
            return "thick skin whose stratum corneum shows but whose DEJ does not"
        if np.isfinite(self._layers.surface[frames]).any():
            return "a surface was found, but no DEJ under it"
        if self._scan.pixels[frames].min() == self._scan.pixels[frames].max():
            return "the image is blank"
        if not is_large_enough(self._scan):
            return "the frame is too small to tell skin by; check its spacing"
        return "no skin surface was found; the image must be an OCT B-scan with the probe at the top"

    def _thickness(self, groups: int) -> dict[str, Floats]:
        """Figures for each frame, or for all frames pooled when `groups` is 1."""
        layers = self._layers
        epidermis = (layers.dej - layers.surface).reshape(groups, -1)
        corneum = (layers.stratum_corneum - layers.surface).reshape(groups, -1)
        measured = np.isfinite(epidermis)
        in_px = {f"epidermis{name}": values for name, values in thickness_statistics(epidermis).items()}
        in_px["stratum_corneum"] = known_mean(corneum)
        return {
            "coverage": measured.mean(axis=1),
            "confidence": known_mean(np.where(measured, layers.confidence["dej"].reshape(groups, -1), np.nan)),
            **_in_both_units(in_px, self._steps.tissue_step_um),
        }

    @cached_property
    def _relief(self) -> dict[str, Floats]:
        steps, layers = self._steps, self._layers
        lateral_um = steps.working_step_um[1]
        surface = roughness.profile_relief(layers.surface, lateral_um)
        # The beam reaches the DEJ through air and then tissue, whose rows differ in length.
        air_rows_per_tissue_row = 1 if steps.depth == "as_stated" else steps.refractive_index
        true_dej = layers.surface * air_rows_per_tissue_row + (layers.dej - layers.surface)
        dej = roughness.profile_relief(true_dej, lateral_um)
        in_px = {
            "ra": roughness.mean_deviation(surface),
            "rq": roughness.rms_deviation(surface),
            "rz": roughness.mean_peak_to_valley(surface),
        }
        return {
            **_in_both_units(in_px, steps.air_step_um),
            **_in_both_units({"dej_undulation": roughness.rms_deviation(dej)}, steps.tissue_step_um),
            "dej_length_ratio": roughness.length_ratio(dej * steps.tissue_step_um, lateral_um),
        }

    def _calibration(self) -> dict[str, Any]:
        steps = self._steps
        return {
            "depth_step_um": steps.spacing_um[0] if steps.spacing_um else np.nan,
            "lateral_step_um": steps.lateral_step_um,
            "frame_step_um": steps.frame_step_um,
            "spacing_source": steps.spacing_source or "unknown",
            "depth_basis": steps.depth,
            "refractive_index": np.nan if steps.depth == "as_stated" else steps.refractive_index,
            "landmarks": self._layers.landmarks,
        }


def _in_both_units(in_px: dict[str, Floats], step_um: float) -> dict[str, Floats]:
    return {f"{name}_{unit}": px * step for unit, step in (("um", step_um), ("px", 1)) for name, px in in_px.items()}

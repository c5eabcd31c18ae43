"""Every quantity in the tables. To add one, write its function here and declare its column in `skinoct.columns`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skinoct.layers import Floats, Layers, bridged
from skinoct.measurement import lesions, roughness
from skinoct.measurement.attenuation_fit import is_possible
from skinoct.measurement.optics import layer_optics
from skinoct.measurement.profile import DepthAnalysis
from skinoct.measurement.thickness import first_layer, known_mean, thickness_statistics
from skinoct.scan import Scan
from skinoct.vessels.figures import frame_rows, refused_row, whole_row


@dataclass
class Findings:
    """Values by column name, and the frames that each flag is raised on.

    Each mask is (frames, width). `counted` is the A-scans that were asked about and are not excluded, and `bare` those
    that a reviewer marked as having no epidermis.
    """

    counted: NDArray[np.bool_]
    bare: NDArray[np.bool_]
    depths: DepthAnalysis
    lit: NDArray[np.bool_]  # (frames, width): the columns that are well lit
    by_frame: dict[str, Any] = field(default_factory=dict)
    whole: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    scan_flags: dict[str, bool] = field(default_factory=dict)  # those that do not follow from the frames' flags

    def add(self, name: str, by_frame: Floats, whole: float | None = None) -> None:
        """Unless given, the scan's value is the mean of its frames'."""
        self.by_frame[name], self.whole[name] = by_frame, float(known_mean(by_frame) if whole is None else whole)

    def add_length(self, name: str, rows: Floats, step_um: float, whole: float | None = None) -> None:
        self.add(f"{name}_px", rows, whole)
        self.add(f"{name}_um", rows * step_um, self.whole[f"{name}_px"] * step_um)

    def add_constant(self, name: str, value: str | float) -> None:
        self.by_frame[name] = self.whole[name] = value


Measurement = Callable[[Scan, Layers, Findings], None]
MEASUREMENTS: list[Measurement] = []


def measurement(function: Measurement) -> Measurement:
    MEASUREMENTS.append(function)
    return function


@measurement
def _thickness(scan: Scan, layers: Layers, found: Findings) -> None:
    step_um, epidermis, corneum = scan.calibration.tissue_step_um, layers.epidermis_px, layers.stratum_corneum_px
    pooled = thickness_statistics(epidermis.reshape(1, -1))
    for ending, by_frame in thickness_statistics(epidermis).items():
        found.add_length(f"epidermis{ending}", by_frame, step_um, pooled[ending][0])
    found.add_length("stratum_corneum", known_mean(corneum), step_um, float(known_mean(corneum.ravel())))


@measurement
def _thickest_part_and_ridges(scan: Scan, layers: Layers, found: Findings) -> None:
    step_um, (depth_um, lateral_um) = scan.calibration.tissue_step_um, scan.calibration.working_step_um
    thickest = lesions.thickest(layers.epidermis_px, lateral_um)
    found.add_length("epidermis_max", thickest, step_um, np.fmax.reduce(thickest))
    over_papillae, at_tips = lesions.ridge_thicknesses(layers.epidermis_px, depth_um, lateral_um)
    found.add_length("suprapapillary", over_papillae, step_um)
    found.add_length("rete", at_tips, step_um)


@measurement
def _lost_dej(scan: Scan, layers: Layers, found: Findings) -> None:
    looked_for = lesions.looked_for_dej(layers, found.lit) & ~found.bare
    lost = lesions.lost_dej(
        layers.within(~found.bare) if found.bare.any() else layers, looked_for, scan.calibration.working_step_um[1]
    ).sum(axis=1)
    columns = np.where(looked_for.any(axis=1), looked_for.sum(axis=1), np.nan)
    found.add("dej_lost_mm", np.where(columns > 0, lost, np.nan) * scan.calibration.lateral_step_um / 1000)
    found.add("dej_lost_share", lost / columns, lost.sum() / looked_for.sum() if looked_for.any() else np.nan)
    found.flags["dej_lost"], found.scan_flags["dej_lost"] = lost > 0, bool(lost.any())


@measurement
def _coverage_and_confidence(scan: Scan, layers: Layers, found: Findings) -> None:
    """Skin that is known to have no epidermis is no gap in a thickness's coverage."""

    def add(prefix: str, thickness: Floats, confidence: Floats | None) -> None:
        measured = np.isfinite(thickness)
        wanted = (found.counted if confidence is None else found.counted & ~found.bare).sum(axis=1)
        counts = measured.sum(axis=1)
        found.add(f"{prefix}coverage", counts / np.maximum(wanted, 1), counts.sum() / max(int(wanted.sum()), 1))
        if confidence is not None:
            confidence = np.where(measured, confidence, np.nan)
            found.add(f"{prefix}confidence", known_mean(confidence), float(known_mean(confidence.ravel())))

    add("", *first_layer(layers))
    add("surface_", layers.surface, None)
    add("stratum_corneum_", layers.stratum_corneum_px, layers.confidence["stratum_corneum"])
    add("dej_", layers.epidermis_px, layers.confidence["dej"])


@measurement
def _wound(scan: Scan, layers: Layers, found: Findings) -> None:
    """The frames either side stand in for an excluded one, which would otherwise make the area too small."""
    if found.bare.any():
        widths_mm, counted = found.bare.sum(axis=1) * scan.calibration.lateral_step_um / 1000, found.counted.any(axis=1)
        inside = found.depths.inside
        widths_mm[~counted if inside is None else ~counted & inside.any(axis=1)] = np.nan
        found.add("no_epidermis_width_mm", widths_mm, np.fmax.reduce(widths_mm))
        area_mm2 = bridged(widths_mm, ends=0).sum() * scan.calibration.frame_step_um / 1000
        found.whole["no_epidermis_area_mm2"] = float(area_mm2) if len(widths_mm) > 1 else np.nan


@measurement
def _surface_roughness(scan: Scan, layers: Layers, found: Findings) -> None:
    """The surface is seen through air."""
    calibration = scan.calibration
    step_um, (depth_um, lateral_um) = calibration.air_step_um, calibration.working_step_um
    relief = roughness.profile_relief(layers.surface, lateral_um)
    found.add_length("ra", roughness.mean_deviation(relief), step_um)
    found.add_length("rq", roughness.rms_deviation(relief), step_um)
    found.add_length("rz", roughness.mean_peak_to_valley(relief), step_um)
    areal_um = step_um * roughness.areal_relief(layers.surface, lateral_um, calibration.frame_step_um, depth_um).ravel()
    found.whole["sa_um"] = float(roughness.mean_deviation(areal_um))
    found.whole["sq_um"] = float(roughness.rms_deviation(areal_um))


@measurement
def _dej_undulation(scan: Scan, layers: Layers, found: Findings) -> None:
    """The beam reaches the DEJ through air and then tissue, whose rows differ in length."""
    calibration = scan.calibration
    step_um, lateral_um = calibration.tissue_step_um, calibration.working_step_um[1]
    tissue_rows_per_air_row = 1 if calibration.depth == "as_stated" else calibration.refractive_index
    relief = roughness.profile_relief(layers.surface * tissue_rows_per_air_row + layers.epidermis_px, lateral_um)
    found.add_length("dej_undulation", roughness.rms_deviation(relief), step_um)
    found.add("dej_length_ratio", roughness.length_ratio(relief * step_um, lateral_um))


@measurement
def _attenuation_and_brightness(scan: Scan, layers: Layers, found: Findings) -> None:
    optics = layer_optics(scan, layers)
    impossible, any_impossible = np.zeros(len(scan.pixels), bool), False
    for name, fitted in optics.attenuation.items():
        # The mean is taken first. Speckle scatters the frames both ways, and dropping one side would bias it.
        values = np.append(fitted, known_mean(fitted))
        wrong = np.isfinite(values) & ~is_possible(values, scan.calibration)
        values[wrong] = np.nan
        found.add(name, values[:-1], values[-1])
        impossible, any_impossible = impossible | wrong[:-1], any_impossible or bool(wrong[-1])
    for name, levels in optics.brightness.items():
        found.add(name, levels)
    found.flags |= {"saturated": optics.saturated, "impossible_attenuation": impossible}
    found.scan_flags["impossible_attenuation"] = any_impossible


@measurement
def _level_at_a_depth(scan: Scan, layers: Layers, found: Findings) -> None:
    if (depth_um := found.depths.settings.level_at_um) is not None:
        by_frame = np.array([found.depths.level_at(depth_um, slice(at, at + 1)) for at in range(len(scan.pixels))])
        found.add(
            "level_db" if scan.calibration.is_absolute else "level_grey", by_frame, found.depths.level_at(depth_um)
        )
        found.add_constant("level_at_um", float(depth_um))


@measurement
def _vessels(scan: Scan, layers: Layers, found: Findings) -> None:
    if angiogram := found.depths.angiogram:
        rows = frame_rows(angiogram, scan.calibration)
        found.by_frame |= {name: [row[name] for row in rows] for name in rows[0]}
        found.whole |= whole_row(angiogram, scan.calibration)
    elif scan.calibration.refused_flow:
        found.whole |= refused_row(scan.calibration)


@measurement
def _how_it_was_measured(scan: Scan, layers: Layers, found: Findings) -> None:
    calibration = scan.calibration
    surface_um, corneum_um, dej_um = layers.offsets_um
    for layer, offset_um in (("epidermis", dej_um - surface_um), ("stratum_corneum", corneum_um - surface_um)):
        rows = offset_um / calibration.working_step_um[0]
        found.add_constant(f"{layer}_offset_px", rows)
        found.add_constant(f"{layer}_offset_um", rows * calibration.tissue_step_um)
    scale: str | None = (
        "amplitude" if calibration.squared else calibration.intensity if calibration.is_absolute else "grey"
    )
    if calibration.db_range:
        scale = "db from {:g} to {:g}".format(*calibration.db_range)
    constants: dict[str, str | float] = {
        "skin": layers.skin or "",
        "depth_step_um": calibration.spacing_um[0] if calibration.spacing_um else np.nan,
        "lateral_step_um": calibration.lateral_step_um,
        "frame_step_um": calibration.frame_step_um,
        "spacing_source": calibration.spacing_source or "unknown",
        "depth_basis": calibration.depth,
        "refractive_index": np.nan if calibration.depth == "as_stated" else calibration.refractive_index,
        "intensity_scale": str(scale),
        "focus_correction": str(calibration.focus or ""),
        "landmarks": layers.landmarks,
    }
    for name, value in constants.items():
        found.add_constant(name, value)

"""The attenuation and brightness of each layer, and a scanner's focus from a phantom."""

import math
from dataclasses import dataclass

import numpy as np

from skinoct import cores
from skinoct.errors import InputError
from skinoct.layers import Depths, Floats, Layers
from skinoct.measurement.attenuation_fit import ENTRANCE_UM, MARGIN_UM, Fit, FrameFitter, attenuation_name
from skinoct.measurement.intensity import as_floats, as_light, is_absolute
from skinoct.measurement.thickness import known_mean
from skinoct.scan import Focus, Scan

LAYER_NAMES = ("epidermis", "dermis")
# The upper dermis that is measured, in optical path. Deeper, multiple scattering flattens the decay.
DERMIS_UM = 300.0
PHANTOM_LEAST_ROWS = 30


@dataclass(frozen=True)
class FrameOptics:
    """Each layer's fit by name, with the mean depth in rows under the surface at which it starts."""

    fits: dict[str, tuple[float, Fit]]
    whole: Floats  # the mean A-scan from the surface down, like a fit's profile


def layer_spans(scan: Scan, layers: Layers, frame: int) -> dict[str, tuple[Depths, Depths]]:
    """The depths between which each layer is clear of its edges. On thick skin the epidermis is its living part."""
    row_um = scan.calibration.working_step_um[0]
    top, dej = np.fmax(layers.surface[frame], layers.stratum_corneum[frame]), layers.dej[frame]
    dermis = np.where(np.isnan(top), np.nan, dej + MARGIN_UM / row_um)
    spans = (top + ENTRANCE_UM / row_um, dej - MARGIN_UM / row_um), (dermis, dermis + DERMIS_UM / row_um)
    return dict(zip(LAYER_NAMES, spans, strict=True))


def frame_optics(scan: Scan, layers: Layers, frame: int) -> FrameOptics:
    fitter, surface = FrameFitter(scan.pixels[frame], scan.calibration), layers.surface[frame]
    spans = layer_spans(scan, layers, frame)
    depth = np.nan_to_num(known_mean(spans["dermis"][1] - surface))
    top = int(np.nanmin(surface, initial=scan.pixels.shape[1] - 1).clip(0))
    bottom = int(np.nanmax(np.fmax(spans["dermis"][1], surface + depth), initial=top)) + 1
    blocks = fitter.blocks(as_floats(scan.pixels[frame, top:bottom], scan.calibration))
    fits = {
        name: (float(known_mean(upper - surface)), fitter.between(blocks, top, upper, lower))
        for name, (upper, lower) in spans.items()
    }
    return FrameOptics(fits, fitter.between(blocks, top, surface, surface + depth).profile)


def layer_optics(scan: Scan, layers: Layers) -> dict[str, Floats]:
    """Each frame's figures, under names that say what the scan's calibration lets them mean."""
    absolute = is_absolute(scan.calibration)

    def figures(frame: int) -> list[float]:
        fits = [fit for _, fit in frame_optics(scan, layers, frame).fits.values()]
        means = [float(known_mean(fit.profile)) for fit in fits]
        levels = [10 * math.log10(mean) if mean > 0 else math.nan for mean in means] if absolute else means
        return [fit.value for fit in fits] + levels

    quantities = attenuation_name(scan.calibration), "brightness_db" if absolute else "brightness_grey"
    names = [f"{layer}_{quantity}" for quantity in quantities for layer in LAYER_NAMES]
    return dict(zip(names, np.array(list(cores.in_order(figures, range(len(scan.pixels))))).T, strict=True))


def focus_from_phantom(scan: Scan, layers: Layers, per_mm: float) -> Focus:
    """The focus and roll-off that explain how an even phantom's signal departs from its known attenuation."""
    from scipy.optimize import least_squares

    steps = scan.calibration
    if not (is_absolute(steps) and scan.spacing_um):
        raise InputError("a phantom needs a known spacing and intensity scale; give --spacing-um and --intensity")
    frame, surface = scan.pixels[len(scan.pixels) // 2], layers.surface[len(scan.pixels) // 2]
    fitter = FrameFitter(frame, steps)

    rows = np.arange(len(frame)) + 0.5
    under = rows[:, None] - surface
    signal = np.where(under > ENTRANCE_UM / steps.air_step_um, as_light(as_floats(frame, steps), steps), np.nan)
    signal -= fitter.floor
    used = (known_mean(signal) > fitter.noise) & (np.isfinite(signal).mean(axis=1) > 0.25)
    if used.sum() < PHANTOM_LEAST_ROWS:
        raise InputError("too little of the phantom shows above the noise; scan an even, weakly scattering one")
    gain = known_mean(signal[used] * np.exp(2 * per_mm * under[used] * steps.tissue_step_um / 1000))
    depth_um = rows[used] * steps.air_step_um

    def misfit(values: Floats) -> Floats:
        departure = np.log(gain / Focus(*values).gain(depth_um))
        return departure - departure.mean()

    bounds = [-5000, 20, 0], [depth_um[-1] + 5000, 1e5, 30]
    fits = [least_squares(misfit, [start, 300, 1], bounds=bounds) for start in np.percentile(depth_um, [10, 50, 90])]
    return Focus(*min(fits, key=lambda fit: fit.cost).x.tolist())

"""The attenuation and brightness of each layer."""

from dataclasses import dataclass

import numpy as np

from skinoct import cores
from skinoct.layers import Depths, Floats, Layers
from skinoct.measurement.attenuation_fit import ENTRANCE_UM, MARGIN_UM, Fit, FrameFitter, attenuation_name
from skinoct.measurement.intensity import as_floats
from skinoct.measurement.thickness import known_mean
from skinoct.scan import Scan

LAYER_NAMES = ("epidermis", "dermis")
# The upper dermis that is measured, in optical path. Deeper, multiple scattering flattens the decay.
DERMIS_UM = 300.0
NO_FIT = Fit(np.nan, np.empty(0), np.empty(0))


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


@dataclass(frozen=True)
class LayerOptics:
    """Each frame's figures, under column names that say what the scan's calibration lets them mean."""

    attenuation: dict[str, Floats]
    brightness: dict[str, Floats]
    saturated: Floats


def layer_optics(scan: Scan, layers: Layers) -> LayerOptics:
    absolute = scan.calibration.is_absolute
    # A frame with no surface, as one outside an outline is, need not be read.
    with_skin = np.flatnonzero(np.isfinite(layers.surface).any(axis=1)).tolist()
    found = cores.in_order(lambda frame: frame_optics(scan, layers, frame).fits, with_skin)
    fitted, nothing = dict(zip(with_skin, found, strict=True)), dict.fromkeys(LAYER_NAMES, (np.nan, NO_FIT))
    frames = [fitted.get(frame, nothing) for frame in range(len(scan.pixels))]
    optics = LayerOptics({}, {}, np.array([any(fit.saturated for _, fit in fits.values()) for fits in frames]))
    for layer in LAYER_NAMES:
        fits = [each[layer][1] for each in frames]
        optics.attenuation[f"{layer}_{attenuation_name(scan.calibration)}"] = np.array([fit.value for fit in fits])
        means = np.array([known_mean(fit.profile) for fit in fits])
        optics.brightness[f"{layer}_brightness_{'db' if absolute else 'grey'}"] = as_db(means) if absolute else means
    return optics


def as_db(intensity: Floats) -> Floats:
    return 10 * np.log10(np.where(intensity > 0, intensity, np.nan))

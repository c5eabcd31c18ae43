"""What a scan of an even phantom of known attenuation says of the scanner."""

import numpy as np
from scipy.optimize import brentq, least_squares

from skinoct.calibration import Focus
from skinoct.errors import InputError
from skinoct.layers import Floats, Layers
from skinoct.measurement.attenuation_fit import ENTRANCE_UM, FrameFitter
from skinoct.measurement.intensity import as_floats, as_light
from skinoct.measurement.thickness import known_mean
from skinoct.scan import Scan, with_values
from skinoct.values import DB_SPANS, ValueScale

PHANTOM_LEAST_ROWS = 30
TOO_LITTLE = "too little of the phantom shows above the noise; scan an even, weakly scattering one"
# Range widths in dB that are tried first. The fit needs a few dB over the noise, so it fails at the narrowest.
TRIED_WIDTHS = (15, 22, 33, 50, 75, 110, 170, DB_SPANS[1])
DEEPEST_UM = 1500.0
# A gain that changes by less than this down the phantom is speckle: it moves an attenuation by about 0.03 /mm.
FLAT_DB = 0.3


def db_width_from_phantom(scan: Scan, layers: Layers, per_mm: float, bits: int | None = None) -> float:
    """The width of the dB range with which the phantom's grey values give its known attenuation.

    It holds for a scanner with no focus or roll-off to allow for, or whose focus is given.
    """
    if not scan.spacing_um:
        raise InputError("a phantom needs a known spacing; give --spacing-um")
    surface, row_um = layers.surface[0], scan.calibration.air_step_um

    def excess(width_db: float) -> float:
        scale = ValueScale.spanning((0, width_db), scan.pixels.dtype, bits)
        frame, calibration = with_values(scan.pixels[0], scan.calibration, "db", scale)
        fitter = FrameFitter(frame, calibration)
        fit = fitter.between(fitter.blocks(frame), 0, surface + 2 * ENTRANCE_UM / row_um, surface + DEEPEST_UM / row_um)
        if fit.saturated:
            raise InputError("the phantom reaches the top of the grey scale; scan a dimmer one")
        return fit.value - per_mm if len(fit.line) >= PHANTOM_LEAST_ROWS else np.nan

    tried = np.array([excess(width) for width in TRIED_WIDTHS])
    if not (crossings := np.flatnonzero(tried[:-1] * tried[1:] <= 0)).size:
        raise InputError(
            TOO_LITTLE if np.isnan(tried).all() else f"no dB range gives it {per_mm:g} /mm; check --per-mm"
        )
    return float(brentq(excess, *TRIED_WIDTHS[crossings[0] : crossings[0] + 2], xtol=0.01))


def focus_from_phantom(scan: Scan, layers: Layers, per_mm: float) -> Focus:
    """The focus and roll-off that explain how an even phantom's signal departs from its known attenuation."""
    calibration = scan.calibration
    if not (calibration.is_absolute and scan.spacing_um):
        raise InputError("a phantom needs a known spacing and intensity scale; give --spacing-um and --intensity")
    frame, surface = scan.pixels[len(scan.pixels) // 2], layers.surface[len(scan.pixels) // 2]
    fitter = FrameFitter(frame, calibration)

    rows = np.arange(len(frame)) + 0.5
    under = rows[:, None] - surface
    signal = np.where(
        under > ENTRANCE_UM / calibration.air_step_um, as_light(as_floats(frame, calibration), calibration), np.nan
    )
    signal -= fitter.floor
    used = (known_mean(signal) > fitter.noise) & (np.isfinite(signal).mean(axis=1) > 0.25)
    if used.sum() < PHANTOM_LEAST_ROWS:
        raise InputError(TOO_LITTLE)
    gain = known_mean(signal[used] * np.exp(2 * per_mm * under[used] * calibration.tissue_step_um / 1000))
    depth_um = rows[used] * calibration.air_step_um

    def misfit(values: Floats) -> Floats:
        departure = np.log(gain / Focus(*values).gain(depth_um))
        return departure - departure.mean()

    bounds = [-5000, 20, 0], [depth_um[-1] + 5000, 1e5, 30]
    fits = [least_squares(misfit, [start, 300, 1], bounds=bounds) for start in np.percentile(depth_um, [10, 50, 90])]
    focus = Focus(*min(fits, key=lambda fit: fit.cost).x.tolist())
    return focus if np.ptp(10 * np.log10(focus.gain(depth_um))) > FLAT_DB else Focus()

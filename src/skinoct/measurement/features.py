"""The texture paper's 63 features of each region, with the settings that they depend on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skinoct import cores
from skinoct.errors import InputError
from skinoct.measurement.attenuation_fit import FrameFitter, attenuation_name, is_possible
from skinoct.measurement.intensity import as_floats, as_logarithmic, levels_of
from skinoct.measurement.regions import Region
from skinoct.measurement.texture import IBSI_IDS, MAX_LEVELS, texture
from skinoct.scan import Scan

# Raise it when a definition changes, so that old and new tables are never pooled.
FEATURES_VERSION = 1
# A dB scale's zero is arbitrary, so its range is set from the noise. 32 levels are then 2 dB each.
DB_FROM_NOISE = (-10.0, 54.0)
# Grey values are taken to span the first of these that holds them all: fractions, and 8, 12 or 16 bits.
GREY_TOPS = (1, 2**8, 2**12, 2**16)
# Resampling takes a float picture a little past its scale. Those values join the end levels.
OVERSHOOT = 1.1
LEAST_FILLED = 0.2
# A small region's fit scatters by several per mm, so a slightly negative one is kept: dropping it would bias means.
LOWEST_PER_MM = -10.0
PLACE = ("frame", "top", "left", "height", "width")
REGIONS_PER_TASK = 12


@dataclass(frozen=True)
class Binning:
    """`levels` even steps over `span`, in dB or grey values. Without a span, it is the scan's whole scale."""

    levels: int = 32
    span: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.levels not in range(2, MAX_LEVELS + 1):
            raise InputError(f"there are {self.levels} levels; use 2 to {MAX_LEVELS}")
        if self.span and not -1e30 < self.span[0] < self.span[1] < 1e30:
            raise InputError(f"the range is {self.span}; give its low end and then its high end")

    def of(self, scan: Scan) -> tuple[float, float, str]:
        """The range for this scan, and words that are the same for scans whose levels mean the same."""
        if self.span or not scan.calibration.is_absolute:
            low, high = self.span or _grey_scale(scan)
            unit = "dB" if scan.calibration.is_absolute else "grey"
            return low, high, f"{self.levels} levels from {low:g} to {high:g} {unit}"
        levels = levels_of(scan.pixels[len(scan.pixels) // 2], scan.calibration)
        low, high = (10 * math.log10(levels.noise if levels.noise > 0 else 1) + db for db in DB_FROM_NOISE)
        over = "the noise" if levels.found else "the darkest level"
        return low, high, f"{self.levels} levels from {DB_FROM_NOISE[0]:g} to {DB_FROM_NOISE[1]:g} dB over {over}"


def _grey_scale(scan: Scan) -> tuple[float, float]:
    """The usual scale that holds the scan or, if the scan would fill little of it, a tighter one with round ends."""
    pixels = scan.pixels
    sample = pixels[:: max(len(pixels) // 8, 1)].ravel()[:: pixels[0].size // 100_000 * 2 + 1].astype(float)
    if not (sample := sample[np.isfinite(sample)]).size or pixels.dtype == np.uint8:
        return 0, 1 if pixels.dtype.kind == "f" else 256
    least, middle, most = np.percentile(sample, [0.01, 90, 99.99]).tolist()
    whole = pixels.dtype.kind in "iu"
    reach = max(most, -least) + 1 if whole else max(most, -least) / OVERSHOOT
    top = next((top for top in GREY_TOPS[1 if whole else 0 :] if reach <= top), None) or _power_of_two(reach)
    low, high = -top if least < -top * (OVERSHOOT - 1) else 0, top
    if 0 < most - least < LEAST_FILLED * (high - low) and not (whole and top == 256):
        step = _power_of_two(most - least) / 2
        low, high = step * math.floor(least / step), step * math.ceil(most / step)
    if 0 < middle - least < (high - low) / 32:
        raise InputError(
            "nine tenths of its values would fall in one grey level; if they are not logarithmic, give --intensity "
            "linear or amplitude, and otherwise give --range"
        )
    return low, high


def _power_of_two(at_least: float) -> float:
    return 2.0 ** math.ceil(math.log2(at_least))


def feature_names(scan: Scan) -> list[str]:
    return [attenuation_name(scan.calibration), *IBSI_IDS]


def feature_table(scan: Scan, regions: Sequence[Region], binning: Binning) -> pd.DataFrame:
    """A row for each region: its place, its features, and the settings."""
    calibration = scan.calibration
    low, high, words = binning.of(scan)
    fitters: dict[int, FrameFitter] = {}
    features, notes = np.empty((len(regions), 1 + len(IBSI_IDS))), [""] * len(regions)

    def fill(first: int) -> None:
        for row, region in enumerate(regions[first : first + REGIONS_PER_TASK], first):
            frame = scan.pixels[region.frame]
            fitter = fitters.get(region.frame) or fitters.setdefault(region.frame, FrameFitter(frame, calibration))
            part = frame[region.top : region.top + region.height, region.left : region.left + region.width]
            values = as_floats(part, calibration)
            if region.span:
                fit = fitter.between(fitter.blocks(values), region.top, *region.span)
            if region.mask is not None:
                values[~region.mask] = np.nan
            if not region.span:
                fit = fitter.under_entrance(fitter.blocks(values), region.top)
            features[row, 0], notes[row] = fit.value, "saturated" if fit.saturated else ""
            features[row, 1:] = texture(
                as_logarithmic(values, calibration), float(low), float(high), int(binning.levels)
            )

    list(cores.in_order(fill, range(0, len(regions), REGIONS_PER_TASK)))
    for row in np.flatnonzero(np.isfinite(features[:, 0]) & ~is_possible(features[:, 0], calibration, LOWEST_PER_MM)):
        features[row, 0], notes[row] = np.nan, "impossible_attenuation"
    places = {name: [getattr(region, name) for region in regions] for name in PLACE}
    for column, name in (("layer", "layer"), ("class", "label")):
        if any(getattr(region, name) for region in regions):
            places[column] = [getattr(region, name) for region in regions]
    settings = {
        "flags": notes,
        "binning": words,
        "despeckle": calibration.despeckle,
        "depth_step_um": calibration.tissue_step_um,
        "lateral_step_um": calibration.lateral_step_um,
        "features_version": FEATURES_VERSION,
    }
    parts = pd.DataFrame(places), pd.DataFrame(features, columns=feature_names(scan))
    return pd.concat([*parts, pd.DataFrame(settings)], axis=1)

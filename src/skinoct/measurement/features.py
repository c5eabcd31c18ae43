"""The texture paper's 63 features of each region, with the settings that they depend on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skinoct import cores
from skinoct.errors import InputError
from skinoct.layers import Floats
from skinoct.measurement.attenuation_fit import FrameFitter, attenuation_name
from skinoct.measurement.intensity import as_floats, as_logarithmic, is_absolute, levels_of
from skinoct.measurement.regions import Region
from skinoct.measurement.texture import IBSI_IDS, MAX_LEVELS, texture
from skinoct.scan import Scan

# Raise it when a definition changes, so that old and new tables are never pooled.
FEATURES_VERSION = 1
# A dB scale's zero is arbitrary, so its range is set from the noise. 32 levels are then 2 dB each.
DB_FROM_NOISE = (-10.0, 54.0)
# Grey values are taken to span the first of these that holds them all: fractions, and 8, 12 or 16 bits.
GREY_TOPS = (1, 2**8, 2**12, 2**16)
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
        if self.span or not is_absolute(scan.calibration):
            low, high = self.span or _grey_scale(scan)
            unit = "dB" if is_absolute(scan.calibration) else "grey"
            return low, high, f"{self.levels} levels from {low:g} to {high:g} {unit}"
        levels = levels_of(scan.pixels[len(scan.pixels) // 2], scan.calibration)
        low, high = (10 * math.log10(levels.noise if levels.noise > 0 else 1) + db for db in DB_FROM_NOISE)
        over = "the noise" if levels.found else "the darkest level"
        return low, high, f"{self.levels} levels from {DB_FROM_NOISE[0]:g} to {DB_FROM_NOISE[1]:g} dB over {over}"


def _grey_scale(scan: Scan) -> tuple[float, float]:
    pixels = scan.pixels
    known = np.isfinite(pixels) if pixels.dtype.kind == "f" else True
    least = 0.0 if pixels.dtype.kind in "ub" else float(pixels.min(initial=0, where=known))
    most = max(float(pixels.max(initial=0, where=known)), -least)
    tops = GREY_TOPS[pixels.dtype.kind in "iu" :]
    top = next((top for top in tops if most <= top - (top > 1)), None) or 2.0 ** (int(math.log2(most)) + 1)
    return -top if least < 0 else 0, top


def feature_names(scan: Scan) -> list[str]:
    return [attenuation_name(scan.calibration), *IBSI_IDS]


def feature_rows(scan: Scan, regions: Sequence[Region], binning: Binning) -> list[dict[str, Any]]:
    before, features, after = feature_columns(scan, regions, binning)
    columns = before | dict(zip(feature_names(scan), features.T.tolist(), strict=True)) | after
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def feature_columns(
    scan: Scan, regions: Sequence[Region], binning: Binning
) -> tuple[dict[str, list[Any]], Floats, dict[str, list[Any]]]:
    """The regions' places, their features as (regions, 63), and the settings."""
    steps = scan.calibration
    low, high, words = binning.of(scan)
    fitters: dict[int, FrameFitter] = {}
    features = np.empty((len(regions), 1 + len(IBSI_IDS)))

    def fill(first: int) -> None:
        for row, region in enumerate(regions[first : first + REGIONS_PER_TASK], first):
            frame = scan.pixels[region.frame]
            fitter = fitters.get(region.frame) or fitters.setdefault(region.frame, FrameFitter(frame, steps))
            part = frame[region.top : region.top + region.height, region.left : region.left + region.width]
            values = as_floats(part, steps)
            if region.span:
                features[row, 0] = fitter.between(fitter.blocks(values), region.top, *region.span).value
            if region.mask is not None:
                values[~region.mask] = np.nan
            if not region.span:
                features[row, 0] = fitter.under_entrance(fitter.blocks(values), region.top).value
            features[row, 1:] = texture(as_logarithmic(values, steps), float(low), float(high), int(binning.levels))

    list(cores.in_order(fill, range(0, len(regions), REGIONS_PER_TASK)))
    places = {name: [getattr(region, name) for region in regions] for name in PLACE}
    for column, name in (("layer", "layer"), ("class", "label")):
        if any(getattr(region, name) for region in regions):
            places[column] = [getattr(region, name) for region in regions]
    settings = {
        "binning": words,
        "despeckle": steps.despeckle,
        "depth_step_um": steps.tissue_step_um,
        "lateral_step_um": steps.lateral_step_um,
        "features_version": FEATURES_VERSION,
    }
    return places, features, {name: [value] * len(regions) for name, value in settings.items()}

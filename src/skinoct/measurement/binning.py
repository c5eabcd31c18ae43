"""The grey levels that texture is counted in, over a range that no region affects."""

import math
from dataclasses import dataclass

import numpy as np

from skinoct.errors import InputError
from skinoct.measurement.intensity import levels_of
from skinoct.measurement.matrices import MAX_LEVELS
from skinoct.scan import Scan

# A dB scale's zero is arbitrary, so its range is set from the noise. 32 levels are then 2 dB each.
DB_FROM_NOISE = (-10.0, 54.0)
# Grey values are taken to span the first of these that holds them all: fractions, and 8, 12 or 16 bits.
GREY_TOPS = (1, 2**8, 2**12, 2**16)
# Resampling takes a float picture a little past its scale. Those values join the end levels.
OVERSHOOT = 1.1
LEAST_FILLED = 0.2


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
    sample = np.ravel(pixels[:: max(len(pixels) // 8, 1)])[:: pixels[0].size // 100_000 * 2 + 1].astype(float)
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

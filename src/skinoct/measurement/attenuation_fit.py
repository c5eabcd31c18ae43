"""The single-scattering fit to a region's mean A-scan (Adabi et al., Scientific Reports 2017)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skinoct.calibration import Calibration
from skinoct.compiled import compiled
from skinoct.layers import Floats
from skinoct.measurement.intensity import as_light, block_means, levels_of
from skinoct.values import Pixels

# A-scans are averaged in blocks of this many before they are flattened. At 10° a block spans 1.4 rows.
BLOCK_COLUMNS = 8
# The entrance peak, and the blur of a boundary, reach this far into a layer in optical path.
ENTRANCE_UM, MARGIN_UM = 30.0, 15.0
LEAST_ROWS = 5
# A fit to grey values stops this share of the way up from the frame's darkest level to its brightest.
GREY_STOP = 0.2
# Skin starts where a column reaches this share of the usual peak: of intensity, and of grey values.
ENTRANCE_SHARE = {True: 0.1, False: 0.5}

# Past this share of a layer's pixels at the top of the scale, its fit is more than about 5% too low.
MOST_SATURATED = 0.005
# The tops of 8, 12 and 16 bits. Other values that many pixels share are the top only on a known scale.
GREY_CEILINGS = (255, 4095, 65535)
# The densest tissue attenuates by about 20 /mm at 800 nm.
HIGHEST_PER_MM = 40.0

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Fit:
    """`profile` is the mean light less the noise, or the mean grey. `line` is the fit to its first rows."""

    value: float
    profile: Floats
    line: Floats
    saturated: bool = False


@dataclass(frozen=True)
class Blocks:
    """Of groups of A-scans, as (rows, blocks): the mean light, and the share of saturated pixels if there are any."""

    light: Floats
    saturated: Floats | None


def is_possible(fitted: Floats, calibration: Calibration, lowest_per_mm: float = 0.0) -> NDArray[np.bool_]:
    """A grey slope is no coefficient, and can be anything."""
    if not calibration.is_absolute:
        return np.isfinite(fitted)
    per_mm = fitted if calibration.spacing_um else fitted * 1000 / calibration.working_step_um[0]
    return (lowest_per_mm <= per_mm) & (per_mm <= HIGHEST_PER_MM)


def attenuation_name(calibration: Calibration) -> str:
    """What a fit to such a scan may be called, with its unit."""
    name = "attenuation" if calibration.focus else "apparent_attenuation"
    return f"{name if calibration.is_absolute else 'grey_slope'}_per_{'mm' if calibration.spacing_um else 'px'}"


class FrameFitter:
    """Fits regions of one frame, whose noise floor it finds once."""

    def __init__(self, frame: Pixels, calibration: Calibration) -> None:
        self._calibration, self._absolute = calibration, calibration.is_absolute
        levels = levels_of(frame, calibration)
        self.floor, self.noise = levels.floor, levels.noise * levels.found
        self._least_grey = levels.noise + GREY_STOP * (levels.brightest - levels.noise)
        self._darkest = self.floor if self._absolute else levels.noise
        self._ceiling = float(np.fmax.reduce(frame[:, ::4], axis=None))
        if not (self._absolute or self._ceiling in GREY_CEILINGS):
            self._ceiling = math.inf
        self._step_um = calibration.working_step_um[0]
        self._gain = np.ones(len(frame))
        if calibration.focus and self._absolute:
            self._gain = calibration.focus.gain((np.arange(len(frame)) + 0.5) * self._step_um)
        self._per_unit = 1000 / calibration.tissue_step_um if calibration.spacing_um else 1.0

    def blocks(self, values: Floats) -> Blocks:
        """Columns that do not fill a block are left out."""
        count = max(values.shape[1] // BLOCK_COLUMNS, 1)
        values = values[:, : count * BLOCK_COLUMNS]
        at_top = values == self._ceiling
        saturated = block_means(at_top.astype(np.float32), len(values), count) if np.count_nonzero(at_top) > 2 else None
        return Blocks(block_means(as_light(values, self._calibration), len(values), count), saturated)

    def between(self, blocks: Blocks, top: int, upper: Floats, lower: Floats) -> Fit:
        """The fit from `upper` to `lower`, which are depths in the frame for each column. `blocks` starts at `top`."""
        rows, count = blocks.light.shape
        upper, lower = (line[: count * BLOCK_COLUMNS].reshape(count, -1).mean(axis=1) - top for line in (upper, lower))
        known = np.isfinite(upper + lower)
        start, end = (np.clip(np.where(known, line, 0) + 0.5, 0, rows).astype(int) for line in (upper, lower))
        return self._fit(blocks, top, start, end)

    def under_entrance(self, blocks: Blocks, top: int) -> Fit:
        """The fit to a drawn region, flattened to the skin and clear of its entrance peak if it takes in some air."""
        guard = min(round(ENTRANCE_UM / self._step_um), len(blocks.light) // 4)
        return self._fit(blocks, top, *_lit_spans(blocks.light, self._darkest, ENTRANCE_SHARE[self._absolute], guard))

    def _fit(self, blocks: Blocks, top: int, start: Rows, end: Rows) -> Fit:
        profile, weakness = _mean_a_scan(blocks.light, start, end, self.floor, self._gain[top:])
        if self._absolute:
            line, fall = fit_decay(profile, self.noise * weakness)
            fall /= 2  # The light goes down and back.
        else:
            line, fall = _fit_line(profile, self._least_grey)
        if blocks.saturated is not None and len(line):
            shares, _ = _mean_a_scan(blocks.saturated, start, end, 0.0, np.ones_like(self._gain))
            if shares[: len(line)].mean() > MOST_SATURATED:
                return Fit(math.nan, profile, line[:0], saturated=True)
        return Fit(fall * self._per_unit, profile, line)


@compiled()
def _lit_spans(blocks: Floats, floor: float, share: float, guard: int) -> tuple[Rows, Rows]:
    """For each block, the rows from `guard` under its first bright one to the last of that run of data."""
    rows, count = blocks.shape
    usual, lit = 0.0, 0
    for block in range(count):
        peak = -np.inf
        for row in range(rows):
            peak = blocks[row, block] if blocks[row, block] > peak else peak
        if peak > -np.inf:
            usual, lit = usual + peak, lit + 1
    level = min(floor + share * (usual / max(lit, 1) - floor), usual / max(lit, 1))
    start, end = np.empty(count, np.int64), np.empty(count, np.int64)
    for block in range(count):
        row = 0
        while row < rows and not blocks[row, block] >= level:
            row += 1
        start[block] = row + guard
        while row < rows and blocks[row, block] == blocks[row, block]:
            row += 1
        end[block] = row
    return start, end


@compiled()
def _mean_a_scan(blocks: Floats, start: Rows, end: Rows, floor: float, gain: Floats) -> tuple[Floats, Floats]:
    """The signal at each depth below `start`, and the factor by which correcting it has raised the noise.

    The same blocks, at least half of them, are used at every depth, so that a dim one cannot bend the curve by ending.
    """
    of_length = np.empty(len(blocks) + 1, np.int64)
    for rows in range(len(of_length)):
        of_length[rows] = 0
    for block in range(len(start)):
        of_length[max(end[block] - start[block], 0)] += 1
    length, longer, best = 0, 0, 0
    for rows in range(len(blocks), 0, -1):
        longer += of_length[rows]
        # A slope's precision goes as the number of blocks times the cube of their length.
        if longer * rows * rows * rows > best and 2 * longer >= len(start) - of_length[0]:
            length, best = rows, longer * rows * rows * rows
    signal, raised = np.empty(length), np.empty(length)
    for depth in range(length):
        total, weakness, count = 0.0, 0.0, 0.0
        for block in range(len(start)):
            row = start[block] + depth
            if end[block] - start[block] >= length and blocks[row, block] == blocks[row, block]:
                total += (blocks[row, block] - floor) / gain[row]
                weakness += 1 / gain[row]
                count += 1
        signal[depth], raised[depth] = total / count, weakness / count
    return signal, raised


@compiled()
def _fit_line(profile: Floats, least: float) -> tuple[Floats, float]:
    """The least-squares line through the finite values, as far as they are above `least`, and its fall for each row."""
    rows = len(profile)
    while rows and not profile[rows - 1] > least:
        rows -= 1
    rows = rows if rows >= LEAST_ROWS else len(profile)
    count = sum_z = sum_zz = sum_y = sum_zy = 0.0
    for z in range(rows):
        if math.isfinite(profile[z]):
            count, sum_z, sum_zz = count + 1, sum_z + z, sum_zz + z * z
            sum_y, sum_zy = sum_y + profile[z], sum_zy + z * profile[z]
    fall = (sum_z * sum_y - count * sum_zy) / (count * sum_zz - sum_z * sum_z) if count >= LEAST_ROWS else np.nan
    line = np.empty(rows)
    for z in range(rows):
        line[z] = (sum_y + fall * sum_z) / count - fall * z
    return line, fall


@compiled()
def fit_decay(signal: Floats, noise: Floats) -> tuple[Floats, float]:
    """Fit A exp(-bz) by Levenberg-Marquardt, as far as the signal is above the noise. Returns the curve and b.

    Speckle scatters in proportion to the intensity, so each residual is divided by a first, log-linear fit plus the
    noise. Unweighted, the brightest few rows would decide the result.

    Examples
    --------
    >>> round(fit_decay(80 * np.exp(-0.05 * np.arange(200)), np.ones(200))[1], 6)
    0.05
    """
    rows, logs = 0, np.empty(len(signal))
    for z in range(len(signal)):
        logs[z] = math.log(signal[z]) if signal[z] > noise[z] else np.nan
        rows = z + 1 if signal[z] > noise[z] else rows
    curve, fall = _fit_line(logs[:rows], -np.inf)
    if fall != fall:
        return curve[:0], fall
    level, weight = curve[0], np.empty(rows)
    for z in range(rows):
        weight[z] = 1 / (math.exp(curve[z]) + noise[z]) if signal[z] == signal[z] else 0.0
    damping, least = 1e-3, np.inf
    kept = (level, fall, 0.0, 0.0, 0.0, 0.0, 0.0)
    for _ in range(50):
        cost = aa = ab = bb = a = b = 0.0
        model, ratio = math.exp(level), math.exp(-fall)
        for z in range(rows):
            slope = model * weight[z]
            residual = signal[z] * weight[z] - slope if weight[z] else 0.0
            cost, a, b = cost + residual * residual, a + slope * residual, b - z * slope * residual
            aa, ab, bb = aa + slope * slope, ab - z * slope * slope, bb + z * z * slope * slope
            model *= ratio
        settled = abs(least - cost) <= 1e-10 * cost
        if cost < least:
            least, damping, kept = cost, damping / 10, (level, fall, aa, ab, bb, a, b)
        else:
            damping *= 10
        level, fall, aa, ab, bb, a, b = kept
        if settled:
            break
        aa, bb = aa * (1 + damping), bb * (1 + damping)
        level, fall = level + (bb * a - ab * b) / (aa * bb - ab * ab), fall + (aa * b - ab * a) / (aa * bb - ab * ab)
    for z in range(rows):
        curve[z] = math.exp(kept[0] - kept[1] * z)
    return curve, kept[1]

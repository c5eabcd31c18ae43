"""What the figures that are drawn for every scan share. They are SVG templates, since matplotlib is too slow."""

import math
from dataclasses import dataclass

import numpy as np

from skinoct.layers import Floats

MOST_TICKS = 8


def round_below(value: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `value`.

    Examples
    --------
    >>> round_below(990.0), round_below(20.0)
    (500.0, 20.0)
    """
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(factor for factor in (1, 2, 5) if factor * power <= value * (1 + 1e-9))


def path_data(across: Floats, down: Floats) -> str:
    """A line that lifts the pen where `down` is NaN.

    Examples
    --------
    >>> path_data(np.arange(4.0), np.array([5, 6, np.nan, 7]))
    'M0.0 5.0L1.0 6.0M3.0 7.0'
    """
    known = np.isfinite(down)
    pens = np.where(np.r_[False, known[:-1]][: len(known)], "L", "M")[known].tolist()
    return "".join(map("%s%.1f %.1f".__mod__, zip(pens, across[known].tolist(), down[known].tolist(), strict=True)))


@dataclass(frozen=True)
class Axis:
    """Values from `low` to `high`, drawn from `start` to `end`.

    Examples
    --------
    >>> Axis(-3, 27, 300, 0, "dB").ticks[:2]
    [('0', 270.0), ('5', 220.0)]
    """

    low: float
    high: float
    start: float
    end: float
    label: str
    least_step: float = 0.0

    def placed(self, values: Floats) -> Floats:
        return self.start + (values - self.low) * (self.end - self.start) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[str, float]]:
        """Round values, each with its place."""
        # A round step is at least two fifths of what it was rounded from.
        step = max(round_below(2.5 * (self.high - self.low) / MOST_TICKS), self.least_step)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(f"{value:g}", at) for value, at in zip(values, self.placed(values).round(1).tolist(), strict=True)]

"""From the numbers that are stored to the values that they stand for. No method sees the stored numbers."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from skinoct.calibration import Intensity, as_numbers
from skinoct.errors import InputError
from skinoct.frames import Pixels as Pixels
from skinoct.frames import is_streamed

# A range outside these is a slip. The widest lets whole numbers be dB as they are.
DB_SPANS = (10.0, 255.0)
WIDEST_WHOLE_DB = 120
NEEDS_RANGE = (
    "its values are whole numbers, which are grey levels and not dB; give the dB of the lowest and the highest level "
    "with --db-range LOW,HIGH, or leave out --intensity db"
)


@dataclass(frozen=True)
class ValueScale:
    """A value is `step` times the stored number plus `offset`. The number `no_data` stands for none."""

    step: float
    offset: float
    no_data: int | None = None

    @classmethod
    def spanning(cls, db_range: tuple[float, float], dtype: np.dtype[Any], bits: int | None = None) -> ValueScale:
        """From the lowest number that the type can hold to the highest. A file may say that it uses fewer `bits`.

        Examples
        --------
        >>> ValueScale.spanning((-10, 41), np.dtype("uint8"))
        ValueScale(step=0.2, offset=-10.0, no_data=None)
        """
        if dtype.kind not in "iu" or dtype.itemsize > 2:
            raise InputError(
                f"a dB range is for 8-bit or 16-bit whole numbers, and these are {dtype.name}; leave out --db-range, "
                "or use the scanner's own export"
            )
        levels = 2 ** (bits or 8 * dtype.itemsize)
        step, lowest = (db_range[1] - db_range[0]) / (levels - 1), -levels // 2 if dtype.kind == "i" else 0
        return cls(step, db_range[0] - step * lowest)

    def applied(self, stored: Pixels) -> Pixels:
        values = stored.astype(np.float32)
        values *= self.step
        values += self.offset
        if self.no_data is not None:
            values[stored == self.no_data] = np.nan
        return values


def as_frames(pixels: ArrayLike) -> Pixels:
    if is_streamed(pixels):
        return cast(Pixels, pixels)
    array = np.asarray(pixels)
    if isinstance(pixels, np.ma.MaskedArray) and pixels.mask.any():
        array = np.where(pixels.mask, np.float32("nan"), array)
    if array.dtype.kind not in "buif":
        raise InputError(
            f"the pixels are of type {array.dtype}; a scan holds real numbers. For a file, use skinoct.read"
        )
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"the pixels have shape {array.shape}; a scan is (depth, width) or (frames, depth, width)")
    return array.reshape(-1, *array.shape[-2:])


def as_flow(flow: ArrayLike, shape: tuple[int, ...]) -> Pixels:
    """`shape` is that of the structure, as (frames, depth, width)."""
    array = cast(Pixels, flow) if is_streamed(flow) else np.asarray(flow)
    if array.dtype.kind not in "buif":
        raise InputError(f"the flow is of type {array.dtype}; give real numbers. For a file, use skinoct.read")
    if shape not in (array.shape, (1, *array.shape)):
        raise InputError(f"the flow has shape {array.shape} and the structure {shape}; they must be of one shape")
    return as_frames(array)


def extremes(pixels: Pixels) -> tuple[float, float]:
    """The lowest and the highest value of a volume. They are NaN if it has no data."""
    lows, highs = np.transpose([(np.fmin.reduce(each, None), np.fmax.reduce(each, None)) for each in pixels])
    return float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))


def as_db_range(given: object, intensity: Intensity | None) -> tuple[float, float] | None:
    if given is None:
        return None
    ends = as_numbers(given)
    if len(ends) != 2 or not DB_SPANS[0] <= ends[1] - ends[0] <= DB_SPANS[1]:
        raise InputError(f"the dB range is {given}; give its low end and then its high end, 10 to 255 dB apart")
    if intensity not in (None, "db"):
        raise InputError(f"a dB range says that the values are dB, not {intensity}; leave out one of the two")
    return ends[0], ends[1]


def check_is_db(pixels: Pixels) -> None:
    """Grey levels that were turned into floats are still grey levels."""
    if pixels.dtype.kind != "f":
        raise InputError(NEEDS_RANGE)
    sample = pixels[len(pixels) // 2, ::3, ::7]
    sample = sample[np.isfinite(sample)]
    if sample.size and np.ptp(sample) > WIDEST_WHOLE_DB and (sample == sample.round()).all():
        raise InputError(NEEDS_RANGE)


def squared(amplitude: Pixels) -> Pixels:
    intensity = np.square(amplitude, dtype=np.float32)
    if amplitude.dtype.kind in "iu":
        intensity[amplitude == 0] = 1 / 12  # the mean square of what rounds to 0
    return intensity

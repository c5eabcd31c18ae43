"""A scan's pixels and the calibration that travels with them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skinoct.errors import InputError

DepthBasis = Literal["optical", "tissue", "as_stated"]
Intensity = Literal["db", "linear", "display"]
Pixels = NDArray[Any]

# The group index of living skin near 1300 nm is 1.35 to 1.45.
DEFAULT_REFRACTIVE_INDEX = 1.4
# A VivoSight's pixel. With no spacing it sizes filters and search ranges; no result is ever converted with it.
ASSUMED_STEP_UM = 4.4


@dataclass(frozen=True)
class Focus:
    """How a scanner's sensitivity varies down the frame, in optical path from its top. `Focus()` is even."""

    depth_um: float = 0.0
    rayleigh_um: float = 1e9
    roll_off_db_per_mm: float = 0.0

    def __post_init__(self) -> None:
        if not (abs(self.depth_um) < 1e6 and 10 <= self.rayleigh_um <= 1e9 and abs(self.roll_off_db_per_mm) <= 50):
            raise InputError(
                "the focus needs a depth in µm, a Rayleigh length over 10 µm and a roll-off under 50 dB/mm"
            )

    def gain(self, depth_um: Pixels) -> Pixels:
        """The share of the intensity that is recorded: the confocal function times the roll-off."""
        confocal = 1 / (1 + ((depth_um - self.depth_um) / self.rayleigh_um) ** 2)
        return confocal * 10 ** (-self.roll_off_db_per_mm * depth_um / 10_000)


@dataclass(frozen=True)
class Calibration:
    """What is known about a scan's geometry and grey values. Unknown parts are None.

    `db_scale` is the (step, offset) that turns whole-numbered pixels into dB, with 0 for no data. `despeckle` names
    the filter that the pixels have been through.
    """

    spacing_um: tuple[float, ...] | None = None
    spacing_source: str | None = None
    depth: DepthBasis = "as_stated"
    refractive_index: float = DEFAULT_REFRACTIVE_INDEX
    intensity: Intensity | None = None
    focus: Focus | None = None
    db_scale: tuple[float, float] | None = None
    despeckle: str = "none"

    def __post_init__(self) -> None:
        if self.spacing_um is not None:
            object.__setattr__(self, "spacing_um", _checked_spacing(self.spacing_um))
        if self.depth not in get_args(DepthBasis):
            raise InputError(f"depth is {self.depth!r}; use optical, tissue or as_stated")
        if self.intensity not in (None, *get_args(Intensity)):
            raise InputError(f"intensity is {self.intensity!r}; use db, linear or display")
        if not 1 <= self.refractive_index <= 2:
            raise InputError(f"the refractive index is {self.refractive_index}; use 1 to 2 (skin is about 1.4)")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibration":
        return replace(cls(**stored), focus=Focus(**stored["focus"]) if stored["focus"] else None)

    @property
    def tissue_step_um(self) -> float:
        """Thickness of tissue in one row; NaN without a spacing."""
        return self._step_um(0) / (self.refractive_index if self.depth == "optical" else 1)

    @property
    def air_step_um(self) -> float:
        """Height in air of one row; NaN without a spacing."""
        return self._step_um(0) * (self.refractive_index if self.depth == "tissue" else 1)

    @property
    def lateral_step_um(self) -> float:
        """Distance between A-scans; NaN without a spacing."""
        return self._step_um(1)

    @property
    def frame_step_um(self) -> float:
        """Distance between frames; NaN when unknown."""
        return self._step_um(2)

    @property
    def working_step_um(self) -> tuple[float, float]:
        """(optical depth, lateral) steps for choosing filter sizes: the known ones, or else the assumed."""
        return (self.air_step_um, self.lateral_step_um) if self.spacing_um else (ASSUMED_STEP_UM, ASSUMED_STEP_UM)

    def _step_um(self, axis: int) -> float:
        return self.spacing_um[axis] if self.spacing_um and axis < len(self.spacing_um) else math.nan


def _checked_spacing(spacing_um: Sequence[float]) -> tuple[float, ...]:
    try:
        steps = tuple(float(step) for step in np.asarray(spacing_um))
    except (TypeError, ValueError):
        steps = ()
    if len(steps) not in (2, 3) or not all(0 < step < math.inf for step in steps):
        raise InputError(f"the spacing is {spacing_um}; give depth, lateral[, frame] as positive numbers in µm")
    return steps


class Scan:
    """OCT pixels as (frames, depth, width) in their own dtype, with their calibration.

    Parameters
    ----------
    pixels
        One B-scan (depth, width) or a volume (frames, depth, width), the probe at row 0. Not copied, never written to.
    spacing_um
        (depth, lateral) or (depth, lateral, frame). There is no default.
    depth
        Whether the depth step is `optical` path, already corrected for `tissue`, or to be used `as_stated`.
    refractive_index
        Of the skin. Unused when the depth is `as_stated`.
    intensity
        `db`, `linear` or `display` grey; None when unknown.
    focus
        The scanner's focus and roll-off. Without it, attenuation is called apparent.

    Examples
    --------
    >>> scan = Scan(np.zeros((460, 1355), np.uint16), spacing_um=(4.2, 4.4), depth="optical")
    >>> scan.pixels.shape, round(scan.calibration.tissue_step_um, 3)
    ((1, 460, 1355), 3.0)
    """

    def __init__(
        self,
        pixels: ArrayLike,
        spacing_um: Sequence[float] | None = None,
        *,
        depth: DepthBasis = "as_stated",
        refractive_index: float = DEFAULT_REFRACTIVE_INDEX,
        intensity: Intensity | None = None,
        focus: Focus | None = None,
        spacing_source: str = "user",
    ) -> None:
        array = np.asarray(pixels)
        if array.dtype.kind not in "buif":
            raise InputError(f"the pixels are of type {array.dtype}; a scan holds real numbers")
        if array.ndim not in (2, 3) or not array.size:
            raise InputError(f"the pixels have shape {array.shape}; a scan is (depth, width) or (frames, depth, width)")
        self.pixels: Pixels = array.reshape(-1, *array.shape[-2:])
        known = spacing_um is not None
        self.calibration = Calibration(
            _checked_spacing(spacing_um) if spacing_um is not None else None,
            spacing_source if known else None,
            depth,
            refractive_index,
            intensity,
            focus,
        )

    @classmethod
    def of(cls, pixels: ArrayLike, calibration: Calibration) -> "Scan":
        scan = cls(pixels)
        scan.calibration = calibration
        return scan

    @property
    def spacing_um(self) -> tuple[float, ...] | None:
        """(depth, lateral[, frame]) as given, or None when unknown."""
        return self.calibration.spacing_um

    def frame(self, index: int) -> "Scan":
        """A copy of one B-scan, with the same calibration."""
        return Scan.of(self.pixels[index].copy(), self.calibration)

    def __repr__(self) -> str:
        return f"Scan({' x '.join(map(str, self.pixels.shape))} {self.pixels.dtype}, spacing_um={self.spacing_um})"

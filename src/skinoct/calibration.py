"""What is known about a scan's geometry and values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args

from skinoct.errors import InputError

# The command line's options are declared with these types, and its help must not wait for NumPy to load.
if TYPE_CHECKING:
    from numpy.typing import NDArray

DepthBasis = Literal["optical", "tissue", "as_stated"]
# What a user or a file can say of its numbers. dB is 10 log10 of the intensity, and intensity is amplitude squared.
Intensity = Literal["db", "linear", "amplitude", "display"]
FlowSource = Literal["array", "colour", "file", "variance", "repeats"]
FLOW_SOURCES: dict[FlowSource, str] = {
    "array": "an array",
    "colour": "the red of a colour export",
    "file": "a file of its own",
    "variance": "the scanner's speckle variance",
    "repeats": "the decorrelation of repeated B-scans",
}

# The group index of living skin near 1300 nm is 1.35 to 1.45.
DEFAULT_REFRACTIVE_INDEX = 1.4
# A VivoSight's pixel. With no spacing it sizes filters and search ranges; no result is ever converted with it.
ASSUMED_STEP_UM = 4.4
# Coarser rows cannot resolve an epidermis, and a finer step is one that was typed in mm.
STEP_RANGES_UM = {"in depth": (0.2, 30.0), "across": (0.2, 200.0), "between frames": (0.2, 20_000.0)}


@dataclass(frozen=True)
class Focus:
    """How a scanner's sensitivity varies down the frame (Faber et al., Optics Express 12, 4353, 2004).

    Parameters
    ----------
    depth_um : float
        Of the focus, in optical path from the top of the frame.
    rayleigh_um : float
        The distance from the focus at which half of the intensity is lost. The default loses none.
    roll_off_db_per_mm : float
        The fall of sensitivity with distance from zero delay.

    Examples
    --------
    >>> skinoct.Focus(depth_um=600, rayleigh_um=250).gain(np.array([600, 850]))
    array([1. , 0.5])
    """

    depth_um: float = 0.0
    rayleigh_um: float = 1e9
    roll_off_db_per_mm: float = 0.0

    def __post_init__(self) -> None:
        if not (abs(self.depth_um) < 1e6 and 10 <= self.rayleigh_um <= 1e9 and abs(self.roll_off_db_per_mm) <= 50):
            raise InputError(
                "the focus needs a depth in µm, a Rayleigh length over 10 µm and a roll-off under 50 dB/mm"
            )

    def __str__(self) -> str:
        return "flat" if self == Focus() else f"{self.depth_um:g},{self.rayleigh_um:g},{self.roll_off_db_per_mm:g}"

    def gain(self, depth_um: NDArray[Any]) -> NDArray[Any]:
        """The share of the intensity that is recorded: the confocal function times the roll-off."""
        confocal = 1 / (1 + ((depth_um - self.depth_um) / self.rayleigh_um) ** 2)
        return confocal * 10 ** (-self.roll_off_db_per_mm * depth_um / 10_000)


FocusLike = Focus | Literal["flat"] | Sequence[float]


def as_focus(given: FocusLike | None) -> Focus | None:
    if given is None or isinstance(given, Focus):
        return given
    if isinstance(given, str) and given.strip().lower() == "flat":
        return Focus()
    if len(numbers := as_numbers(given)) not in (2, 3):
        raise InputError(f'the focus is {given!r}; give "flat", or skinoct.Focus(depth_um, rayleigh_um)')
    return Focus(*numbers)


@dataclass(frozen=True)
class Calibration:
    """Unknown parts are None.

    `intensity` is the scale of the scan's pixels as they now are. `db_scale` is the (step, offset) that made them from
    the stored whole numbers, and `db_range` the range if the user gave it. `squared` says that they were stored as
    amplitude. `despeckle` names the filter that they have been through. `refused_spacing` says what was wrong with the
    file's own spacing, which is not used. `flow` says where the scan's blood flow is from, and `refused_flow` what was
    wrong with the flow that came with it, which is not used. `replaced_spacing_um` is what the file stated, if the
    user's spacing is used in its place.
    """

    spacing_um: tuple[float, ...] | None = None
    spacing_source: str | None = None
    depth: DepthBasis = "as_stated"
    refractive_index: float = DEFAULT_REFRACTIVE_INDEX
    intensity: Literal["db", "linear", "display"] | None = None
    focus: Focus | None = None
    db_scale: tuple[float, float] | None = None
    despeckle: str = "none"
    db_range: tuple[float, float] | None = None
    squared: bool = False
    refused_spacing: str = ""
    flow: FlowSource | None = None
    refused_flow: str = ""
    replaced_spacing_um: tuple[float, ...] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.spacing_um is not None:
            object.__setattr__(self, "spacing_um", as_spacing(self.spacing_um))
        check_choice("depth", self.depth, get_args(DepthBasis))
        check_choice("intensity", self.intensity, (None, "db", "linear", "display"))
        check_index(self.refractive_index)

    @property
    def is_absolute(self) -> bool:
        """Whether the values can be turned into intensity."""
        return self.intensity in ("db", "linear")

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

    @property
    def ruler(self) -> Ruler:
        """What lengths are shown in: µm if the spacing is known, and otherwise pixels."""
        if self.spacing_um:
            return Ruler("um", "µm", self.tissue_step_um, self.lateral_step_um)
        return Ruler("px", "px", 1.0, 1.0)

    def _step_um(self, axis: int) -> float:
        return self.spacing_um[axis] if self.spacing_um and axis < len(self.spacing_um) else math.nan


@dataclass(frozen=True)
class Ruler:
    """A unit as it ends a column's name and as it is printed, and the size in it of a row of tissue and of a column."""

    suffix: str
    symbol: str
    row: float
    column: float


def as_numbers(given: object) -> tuple[float, ...]:
    """Empty unless `given` is a sequence of finite numbers."""
    import numpy as np

    try:
        numbers = tuple(float(each) for each in np.asarray(given))
    except TypeError, ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def as_spacing(spacing_um: Sequence[float]) -> tuple[float, ...]:
    steps = as_numbers(spacing_um)
    if len(steps) not in (2, 3) or min(steps) <= 0:
        raise InputError(f"the spacing is {spacing_um}; give depth, lateral[, frame] as positive numbers in µm")
    if problem := spacing_problem(steps):
        raise InputError(problem)
    return steps


def spacing_problem(steps_um: Sequence[float]) -> str:
    for step_um, (axis, (low, high)) in zip(steps_um, STEP_RANGES_UM.items(), strict=False):
        if not low <= step_um <= high:
            return (
                f"a step of {step_um:g} µm {axis} is outside what skin OCT has ({low:g} to {high:g}); "
                "give the spacing in µm"
            )
    return ""


def check_index(index: float) -> None:
    if not (as_numbers([index]) and not isinstance(index, str) and 1 <= index <= 2):
        raise InputError(f"the refractive index is {index}; use 1 to 2 (skin is about 1.4)")


def check_index_is_used(index: float | None, depth: DepthBasis | None) -> None:
    if index is not None and depth in (None, "as_stated"):
        raise InputError("a refractive index needs a depth basis; add --depth optical or --depth tissue")


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        *others, last = (str(each) for each in choices if each is not None)
        raise InputError(f"{name} is {value!r}; use {', '.join(others)} or {last}")

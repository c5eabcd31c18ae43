"""What the user says about how to read a file."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from skinoct.calibration import (
    DepthBasis,
    Focus,
    Intensity,
    as_focus,
    as_numbers,
    as_spacing,
    check_choice,
    check_index,
)
from skinoct.errors import InputError
from skinoct.io.contents import AXES
from skinoct.values import as_db_range

EN_FACE = "en-face"
MOST_REPEATS = 100
# What each option that is one number is called, and an example of it.
ONE_NUMBER = {
    "refractive_index": ("the refractive index", "1.38"),
    "repeats": ("the number of repeats", "4"),
    "level_at_um": ("the level's depth", "300"),
    "flow_threshold": ("the flow threshold", "0.1"),
}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a thing to the file. `skinoct.read` explains each.

    `missing_spacing_um` is for a file that states no spacing, and never replaces a file's own. `flow` is a file's
    path from the scan's own folder.
    """

    spacing_um: tuple[float, ...] | None = None
    depth: DepthBasis | None = None
    refractive_index: float | None = None
    intensity: Intensity | None = None
    focus: Focus | None = None
    axes: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    variable: str | None = None
    db_range: tuple[float, float] | None = None
    missing_spacing_um: tuple[float, ...] | None = None
    repeats: int | None = None
    flow: str | None = None

    def __post_init__(self) -> None:
        check_choice("depth", self.depth, (None, *get_args(DepthBasis)))
        check_choice("intensity", self.intensity, (None, *get_args(Intensity)))
        if self.refractive_index is not None:
            check_index(self.refractive_index)
        if self.axes not in (None, EN_FACE) and sorted(self.axis_names) not in (sorted(AXES), sorted(AXES[1:])):
            raise InputError(f"the axes are {self.axes}; give {EN_FACE}, or {','.join(AXES)} in the file's order")
        if self.repeats is not None and self.repeats not in range(1, MOST_REPEATS + 1):
            raise InputError(f"repeats is {self.repeats!r}; give the B-scans at each place, from 1 to {MOST_REPEATS}")
        checked = {
            "repeats": self.repeats and int(self.repeats),
            "spacing_um": None if self.spacing_um is None else as_spacing(self.spacing_um),
            "missing_spacing_um": None if self.missing_spacing_um is None else as_spacing(self.missing_spacing_um),
            "shape": None if self.shape is None else tuple(map(int, as_numbers(self.shape))),
            "db_range": as_db_range(self.db_range, self.intensity),
            "focus": as_focus(self.focus),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def axis_names(self) -> list[str]:
        return [name.strip() for name in str(self.axes).split(",")]


def from_text(texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Keyword arguments for `ReadOptions` from options or a manifest's cells, leaving out those that are empty.

    Examples
    --------
    >>> from_text({"spacing_um": "4,4 x 5", "db_range": "-10 to 50", "depth": "As stated", "axes": ""})
    {'spacing_um': (4.4, 5.0), 'db_range': (-10.0, 50.0), 'depth': 'as_stated'}
    """
    return {name: _parsed(name, text.strip()) for name, text in texts.items() if text and text.strip()}


def _parsed(name: str, text: str) -> object:
    match name:
        case "spacing_um" | "missing_spacing_um":
            text = re.sub(r"\s*[µ\N{GREEK SMALL LETTER MU}u]m\b", "", text)
            return numbers(text, (2, 3), "the spacing", "DEPTH,LATERAL or DEPTH,LATERAL,FRAME", "4.4,4.4")
        case "shape":
            return tuple(map(int, numbers(text, (2, 3), "the shape", "each axis's length", "120,460,1355")))
        case "db_range":
            return numbers(text.lower().removesuffix("db"), (2,), "the dB range", "LOW,HIGH", "-10,50")
        case _ if name in ONE_NUMBER:
            return numbers(text.replace(",", "."), (1,), ONE_NUMBER[name][0], "a number", ONE_NUMBER[name][1])[0]
        case "focus":
            form = "flat, or DEPTH_UM,RAYLEIGH_UM[,ROLL_OFF_DB_PER_MM]"
            return Focus() if text.lower() == "flat" else Focus(*numbers(text, (2, 3), "the focus", form, "600,250"))
        case "variable" | "flow":
            return text
        case "axes":
            return re.sub(r"^en.?face$", EN_FACE, text.lower().replace(";", ","))
        case _:
            return text.lower().replace(" ", "_")


def numbers(text: str, counts: tuple[int, ...], what: str, form: str, example: str) -> tuple[float, ...]:
    """Numbers parted by commas or, if they have decimal commas, by x, semicolons or "to"."""
    text = text.replace("\N{MINUS SIGN}", "-")
    parts = re.split(r"[xX\N{MULTIPLICATION SIGN};]|to", text)
    try:
        values = tuple(float(part.replace(",", ".")) for part in (parts if len(parts) > 1 else text.split(",")))
    except ValueError:
        values = ()
    if len(values) not in counts or not all(map(math.isfinite, values)):
        raise InputError(f"{what} is {text!r}; give {form} with decimal points, such as {example}")
    return values

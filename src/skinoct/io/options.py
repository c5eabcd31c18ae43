"""What the user says about how to read a file.

Each option is declared once, as a field. The command line, the visit log's columns, the app's form and the names of
cached results all come from that declaration.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, Self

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

EN_FACE = "en-face"
MOST_REPEATS = 100


@dataclass(frozen=True)
class Option:
    """How one option is typed and explained, and the first stage of the work that it affects.

    `label` is its name on the app's form, and `choices` has that form's words for each value. An option that has no
    `parse` takes only those choices. One that has no `help` is not on the command line.
    """

    help: str = ""
    metavar: str | None = None
    parse: Callable[[str], object] | None = None
    label: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    examples: tuple[str, ...] = ()
    stage: Literal["reading", "segmenting", "measuring"] = "reading"
    for_every_scan: bool = False  # Scans that differ in it cannot be compared, so a command gives it to all of them.

    def declared(self) -> Any:
        return field(default=None, metadata={"option": self})

    def parsed(self, text: str) -> object:
        return self.parse(text) if self.parse else text.lower().replace(" ", "_")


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


def one_number(what: str, example: str) -> Callable[[str], float]:
    return lambda text: numbers(text.replace(",", "."), (1,), what, "a number", example)[0]


def _spacing(text: str) -> tuple[float, ...]:
    text = re.sub(r"\s*[µ\N{GREEK SMALL LETTER MU}u]m\b", "", text)
    return numbers(text, (2, 3), "the spacing", "DEPTH,LATERAL or DEPTH,LATERAL,FRAME", "4.4,4.4")


def _focus(text: str) -> Focus:
    form = "flat, or DEPTH_UM,RAYLEIGH_UM[,ROLL_OFF_DB_PER_MM]"
    return Focus() if text.lower() == "flat" else Focus(*numbers(text, (2, 3), "the focus", form, "600,250"))


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a thing to the file. `skinoct.read` explains each.

    `missing_spacing_um` is for a file that states no spacing, and never replaces a file's own. `flow` is a file's
    path from the scan's own folder.
    """

    spacing_um: tuple[float, ...] | None = Option(
        "Pixel size in µm, such as 4.4,4.4. Overrides the file's.", "DEPTH,LATERAL[,FRAME]", _spacing, "Pixel size"
    ).declared()
    depth: DepthBasis | None = Option(
        "Whether the depth step is optical path, corrected for tissue, or to be used as it is.",
        label="What the depth measures",
        choices={
            "": "I do not know",
            "optical": "Distance in air (optical path)",
            "tissue": "Distance in skin (already corrected)",
            "as_stated": "Use it as it is, whatever the file says",
        },
    ).declared()
    refractive_index: float | None = Option(
        "Of the skin; 1.4 unless given. Needs --depth.",
        "INDEX",
        one_number("the refractive index", "1.38"),
        "Refractive index of skin",
        examples=("1.4",),
    ).declared()
    intensity: Intensity | None = Option(
        "What the pixel values are. dB is 10 log intensity; display is grey on an unknown scale.",
        label="What the pixel values are",
        choices={
            "": "As the file says, or grey",
            "db": "dB",
            "linear": "Intensity",
            "amplitude": "Amplitude",
            "display": "Grey on an unknown scale",
        },
    ).declared()
    focus: Focus | None = Option(
        "Corrects attenuation: see `skinoct focus`.",
        "flat|DEPTH,RAYLEIGH[,ROLL_OFF]",
        _focus,
        "Focus, for attenuation",
        examples=("flat, or depth x Rayleigh length in µm",),
    ).declared()
    axes: str | None = Option(
        "The file's axes in order, such as depth,frame,lateral.",
        "en-face|NAMES",
        lambda text: re.sub(r"^en.?face$", EN_FACE, text.lower().replace(";", ",")),
        "Order of the pixels",
        {
            "": "B-scans, down into the skin",
            EN_FACE: "Views from above",
            "depth,lateral": "One B-scan, row by row",
            "lateral,depth": "One B-scan, A-scan by A-scan",
            "frame,depth,lateral": "A volume, row by row",
            "frame,lateral,depth": "A volume, A-scan by A-scan",
        },
    ).declared()
    shape: tuple[int, ...] | None = Option(
        "Of a raw file, slowest axis first.",
        "N,N[,N]",
        lambda text: tuple(map(int, numbers(text, (2, 3), "the shape", "each axis's length", "120,460,1355"))),
        "A raw file's shape",
        examples=("such as 120 x 460 x 1355",),
    ).declared()
    dtype: str | None = Option(
        "Of a raw file, such as uint16.", "TYPE", str.lower, "A raw file's type of number", examples=("such as uint16",)
    ).declared()
    variable: str | None = Option("Of a MAT file that holds several.", "NAME", str, "A MAT file's variable").declared()
    db_range: tuple[float, float] | None = Option(
        "The dB of the lowest and highest whole number: -10,50.",
        "LOW,HIGH",
        lambda text: numbers(text.lower().removesuffix("db"), (2,), "the dB range", "LOW,HIGH", "-10,50"),
        "Black and white, in dB",
        examples=("-10", "50"),
    ).declared()
    missing_spacing_um: tuple[float, ...] | None = Option(parse=_spacing).declared()
    repeats: int | None = Option(
        "B-scans in a row at each place. Their differences give the flow.",
        "N",
        one_number("the number of repeats", "4"),
        "B-scans at each place",
        examples=("1",),
    ).declared()
    flow: str | None = Option(parse=str, stage="measuring").declared()

    def __post_init__(self) -> None:
        from skinoct.io.contents import AXES
        from skinoct.values import as_db_range

        for name, option in self.declarations().items():
            if not option.parse:
                check_choice(name, getattr(self, name), (None, *filter(None, option.choices)))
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

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Option]:
        return {declared.name: declared.metadata["option"] for declared in fields(cls)}

    @classmethod
    def from_texts(cls, texts: Mapping[str, str | None]) -> Self:
        """The options as they were typed on a command line, in a log's cells or on a form. Empty ones are not given.

        Examples
        --------
        >>> options = ReadOptions.from_texts({"spacing_um": "4,4 x 5", "depth": "As stated", "axes": ""})
        >>> options.spacing_um, options.depth, options.axes
        ((4.4, 5.0), 'as_stated', None)
        """
        declared = cls.declarations()
        filled = {name: text.strip() for name, text in texts.items() if text and text.strip()}
        values: dict[str, Any] = {name: declared[name].parsed(text) for name, text in filled.items()}
        return cls(**values)

    @property
    def axis_names(self) -> list[str]:
        return [name.strip() for name in str(self.axes).split(",")]


def from_text(texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Keyword arguments for `ReadOptions`, from those of the `texts` that are not empty."""
    return {name: value for name, value in vars(ReadOptions.from_texts(texts)).items() if value is not None}

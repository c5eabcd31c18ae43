"""What the user says about how to read a file, and how that is combined with what the file says."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from skinoct.errors import InputError
from skinoct.io.contents import AXES, Contents, stated_spacing
from skinoct.scan import DEFAULT_REFRACTIVE_INDEX, Calibration, DepthBasis, Focus, Intensity, Scan

EN_FACE = "en-face"
# A depth step that the user gives is on the file's own basis if it is this close to the file's.
SAME_STEP = 0.15


@dataclass(frozen=True)
class Reading:
    """None leaves a thing to the file. `skinoct.read` explains each."""

    spacing_um: tuple[float, ...] | None = None
    depth: DepthBasis | None = None
    refractive_index: float | None = None
    intensity: Intensity | None = None
    focus: Focus | None = None
    axes: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        index = DEFAULT_REFRACTIVE_INDEX if self.refractive_index is None else self.refractive_index
        checked = Calibration(self.spacing_um, None, self.depth or "as_stated", index, self.intensity)
        object.__setattr__(self, "spacing_um", checked.spacing_um)
        if self.axes not in (None, EN_FACE) and sorted(self.axis_names) not in (sorted(AXES), sorted(AXES[1:])):
            raise InputError(f"the axes are {self.axes}; give {EN_FACE}, or {','.join(AXES)} in the file's order")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Reading":
        shape, focus = fields.get("shape"), fields.get("focus")
        return replace(cls(**fields), shape=tuple(shape) if shape else None, focus=Focus(**focus) if focus else None)

    def check_index(self) -> None:
        if self.refractive_index is not None and self.depth in (None, "as_stated"):
            raise InputError("a refractive index needs a depth basis; add --depth optical or --depth tissue")

    @property
    def axis_names(self) -> list[str]:
        return [name.strip() for name in str(self.axes).split(",")]


def calibrated(contents: Contents, reading: Reading) -> Scan:
    """The scan in `contents`, with what the user says taking the place of what the file does."""
    contents = _turned(contents, reading)
    spacing_um, depth = contents.spacing_um, contents.depth
    index = reading.refractive_index or contents.refractive_index or DEFAULT_REFRACTIVE_INDEX
    if reading.spacing_um:
        if not (spacing_um and math.isclose(reading.spacing_um[0], spacing_um[0], rel_tol=SAME_STEP)):
            if depth != "as_stated" and not reading.depth:
                raise InputError(
                    f"its own depth step is {depth}, and yours is far from it; say with --depth what yours is"
                )
            depth = "as_stated"
        spacing_um = reading.spacing_um + (spacing_um or ())[len(reading.spacing_um) :]
    if depth == "tissue" and spacing_um and contents.refractive_index not in (None, index):
        spacing_um, depth = (spacing_um[0] * (contents.refractive_index or 1), *spacing_um[1:]), "optical"
    # A file that knows its own basis keeps it, so that one option for a mixed study never divides twice.
    if depth == "as_stated" or reading.depth == "as_stated":
        depth = reading.depth or "as_stated"
    intensity = reading.intensity or contents.intensity
    source = spacing_um and ("user" if reading.spacing_um else "file")
    db_scale = contents.db_scale if intensity == "db" else None
    return Scan.of(
        contents.pixels,
        Calibration(spacing_um, source or None, depth, index, intensity, reading.focus, db_scale, contents.despeckle),
    )


def _turned(contents: Contents, reading: Reading) -> Contents:
    if reading.axes is None:
        return contents
    pixels = contents.pixels.reshape(-1, *contents.pixels.shape[-2:])
    if reading.axes == EN_FACE:
        meant = dict(zip(("depth", "frame", "lateral"), AXES, strict=True))
    else:
        names = reading.axis_names
        usual = [name for name in contents.order if name != "frame" or len(names) == 3]
        meant = {"frame": "frame", **dict(zip(names, usual, strict=True))}
    if len(pixels) == 1 and meant["depth"] == "frame":
        raise InputError("it holds one plane, so depth cannot run through its planes; add --stack, or check --axes")
    steps = dict(zip(("depth", "lateral", "frame"), contents.spacing_um or (), strict=False))
    spacing_um = stated_spacing(*(steps.get(meant[name], math.nan) for name in ("depth", "lateral", "frame")))
    return replace(contents, pixels=pixels.transpose([AXES.index(meant[name]) for name in AXES]), spacing_um=spacing_um)


def from_text(texts: dict[str, str | None]) -> dict[str, Any]:
    """Fields of a `Reading` from options or a manifest's cells, leaving out those that are empty.

    Examples
    --------
    >>> from_text({"spacing_um": "4,4 x 5", "shape": "1272x1024", "depth": "As stated", "axes": ""})
    {'spacing_um': (4.4, 5.0), 'shape': (1272, 1024), 'depth': 'as_stated'}
    """
    fields: dict[str, Any] = {}
    for name, text in ((name, text.strip()) for name, text in texts.items() if text and text.strip()):
        if name == "spacing_um":
            fields[name] = numbers(text, (2, 3), "the spacing", "DEPTH,LATERAL or DEPTH,LATERAL,FRAME", "4.4,4.4")
        elif name == "shape":
            fields[name] = tuple(map(int, numbers(text, (2, 3), "the shape", "each axis's length", "120,460,1355")))
        elif name == "refractive_index":
            (fields[name],) = numbers(text.replace(",", "."), (1,), "the refractive index", "a number", "1.38")
        elif name == "focus":
            form = "flat, or DEPTH_UM,RAYLEIGH_UM[,ROLL_OFF_DB_PER_MM]"
            fields[name] = Focus(
                *(() if text.lower() == "flat" else numbers(text, (2, 3), "the focus", form, "600,250"))
            )
        elif name == "variable":
            fields[name] = text
        elif name == "axes":
            fields[name] = re.sub(r"^en.?face$", EN_FACE, text.lower().replace(";", ","))
        else:
            fields[name] = text.lower().replace(" ", "_")
    return fields


def numbers(text: str, counts: tuple[int, ...], what: str, form: str, example: str) -> tuple[float, ...]:
    """Numbers parted by commas or, if they have decimal commas, by x or semicolons."""
    parts = re.split(r"[xX\N{MULTIPLICATION SIGN};]", text)
    try:
        values = tuple(float(part.replace(",", ".")) for part in (parts if len(parts) > 1 else text.split(",")))
    except ValueError:
        values = ()
    if len(values) not in counts or not all(map(math.isfinite, values)):
        raise InputError(f"{what} is {text!r}; give {form} with decimal points, such as {example}")
    return values

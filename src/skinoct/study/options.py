"""The options that a scan is read, segmented and measured with."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from skinoct.calibration import Focus, check_choice
from skinoct.errors import InputError
from skinoct.io.options import Option, ReadOptions, one_number

if TYPE_CHECKING:
    from skinoct.measurement.profile import DepthSettings

Despeckle = Literal["none", "bm3d", "nlm"]


@dataclass(frozen=True)
class ScanOptions(ReadOptions):
    """None is an option that was not given."""

    skin: Literal["auto", "thin", "thick"] | None = Option(
        "Thick is palm, sole or finger. With auto the model decides, and declines if in doubt.",
        label="Kind of skin",
        choices={
            "auto": "Let skinoct decide for each scan",
            "thin": "Thin: face, trunk or limbs",
            "thick": "Thick: palm, sole or finger",
        },
        stage="segmenting",
    ).declared()
    landmarks: Literal["traced", "physical"] | None = Option(
        "Traced, the default, is where people draw the lines: it adds 21.5 µm to the epidermis.",
        label="Where the lines go",
        choices={"traced": "As people trace them", "physical": "Physical boundaries (21.5 µm thinner)"},
        stage="segmenting",
        for_every_scan=True,
    ).declared()
    level_at_um: float | None = Option(
        "Also give the signal at this depth under the surface: 300.",
        "DEPTH",
        one_number("the level's depth", "300"),
        "Signal at this depth, in µm",
        examples=("such as 300",),
        stage="measuring",
        for_every_scan=True,
    ).declared()
    flow_threshold: float | None = Option(
        "The flow above which there is a vessel. Without it, the noise gives one.",
        "FLOW",
        one_number("the flow threshold", "0.1"),
        "Flow that counts as a vessel",
        examples=("found from the noise",),
        stage="measuring",
        for_every_scan=True,
    ).declared()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, number in vars(self.depth_settings).items():
            object.__setattr__(self, name, None if number is None else float(number))

    @property
    def depth_settings(self) -> DepthSettings:
        from skinoct.measurement.profile import DepthSettings

        return DepthSettings(self.level_at_um, self.flow_threshold)

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    @lru_cache(maxsize=4096)  # noqa: B019  (Thousands of scans share a few small sets of options.)
    def overridden(self, newer: ScanOptions) -> ScanOptions:
        """These options, with each that `newer` gives in place of their own, less those that it makes meaningless.

        Examples
        --------
        >>> earlier = ScanOptions((4, 5), depth="optical", refractive_index=1.35)
        >>> earlier.overridden(ScanOptions(depth="as_stated")).given
        ['spacing_um', 'depth']
        """
        if not (changes := {name: getattr(newer, name) for name in newer.given}):
            return self
        if newer.spacing_um or newer.missing_spacing_um:
            changes |= {"spacing_um": newer.spacing_um, "missing_spacing_um": newer.missing_spacing_um}
        if newer.depth == "as_stated":
            changes.setdefault("refractive_index", None)
        if newer.intensity not in (None, "db"):
            changes["db_range"] = None
        if newer.db_range:
            changes["intensity"] = "db"
        return replace(self, **changes)

    def without(self, names: Collection[str]) -> Self:
        gone = {*names, "missing_spacing_um"} if "spacing_um" in names else set(names)
        if "depth" in gone:
            gone.add("refractive_index")
        if "db_range" in gone and self.db_range and self.intensity == "db":
            gone.add("intensity")
        changes: dict[str, Any] = dict.fromkeys(gone.intersection(self.given))
        return replace(self, **changes) if changes else self

    def sparing_the_file(self) -> Self:
        """The same options, with a spacing that is used only if the file states none."""
        return replace(self, spacing_um=None, missing_spacing_um=self.spacing_um) if self.spacing_um else self

    def for_every_scan(self) -> Self:
        return self.without([name for name, option in OPTIONS.items() if not option.for_every_scan])

    def for_segmenting(self) -> Self:
        """Keep only the options that can move a boundary."""
        return self.without([name for name, option in OPTIONS.items() if option.stage == "measuring"])

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        focus = values.get("focus")
        return cls(**{**values, "focus": Focus(**focus) if focus else None})

    def text(self, name: str) -> str:
        """One option's value, as it could be typed."""
        value = getattr(self, name) or (self.missing_spacing_um if name == "spacing_um" else getattr(self, name))
        parts = () if value is None else value if isinstance(value, tuple) else (value,)
        return ",".join(f"{part:.10g}" if isinstance(part, float) else str(part) for part in parts)


OPTIONS = ScanOptions.declarations()
# Those that a user can type, on the command line, in a log or on the app's form.
TYPED = tuple(name for name, option in OPTIONS.items() if option.help)
FORGETTABLE = (*TYPED, "flow", "pattern", "stack", "model", "despeckle")


@dataclass(frozen=True)
class StudyOptions:
    """These come with one command. What it leaves out is as before, and `forget` names what goes back to default."""

    scans: ScanOptions = field(default_factory=ScanOptions)
    pattern: str | None = None
    stack: bool | None = None
    model: str | os.PathLike[str] | None = None
    model_settings: Mapping[str, object] = field(default_factory=dict)
    despeckle: Despeckle | None = None
    forget: Collection[str] = ()

    def __post_init__(self) -> None:
        check_choice("despeckle", self.despeckle, (None, *get_args(Despeckle)))
        names = [self.forget] if isinstance(self.forget, str) else self.forget
        names = [name.replace("-", "_").strip("_") for name in names]
        check_names(names, ("all", *FORGETTABLE), "--forget")
        object.__setattr__(self, "forget", FORGETTABLE if "all" in names else names)


def check_names(names: Collection[str], known: Collection[str], option: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} {unknown[0]}: give some of {','.join(known)}")

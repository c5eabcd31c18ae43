"""One scan to work on, and the options that it is read and segmented with."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal, Self

from skinoct.calibration import check_choice
from skinoct.errors import InputError
from skinoct.io.kinds import flow_files
from skinoct.io.options import ReadOptions
from skinoct.measurement.profile import DepthSettings


@dataclass(frozen=True)
class ScanOptions(ReadOptions):
    """None is an option that was not given."""

    skin: Literal["auto", "thin", "thick"] | None = None
    landmarks: Literal["traced", "physical"] | None = None
    level_at_um: float | None = None
    flow_threshold: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("skin", self.skin, (None, "auto", "thin", "thick"))
        check_choice("landmarks", self.landmarks, (None, "traced", "physical"))
        for name, number in vars(self.depth_settings).items():
            object.__setattr__(self, name, None if number is None else float(number))

    @property
    def depth_settings(self) -> DepthSettings:
        return DepthSettings(self.level_at_um, self.flow_threshold)

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    def overridden(self, newer: "ScanOptions") -> Self:
        """With each option that `newer` gives in place of its own, less those that `newer` makes meaningless.

        Examples
        --------
        >>> earlier = ScanOptions((4, 5), depth="optical", refractive_index=1.35)
        >>> earlier.overridden(ScanOptions(depth="as_stated")).given
        ['spacing_um', 'depth']
        """
        if not (changes := {name: getattr(newer, name) for name in newer.given}):
            return self
        if newer.depth == "as_stated":
            changes.setdefault("refractive_index", None)
        if newer.intensity not in (None, "db"):
            changes["db_range"] = None
        if newer.db_range:
            changes["intensity"] = "db"
        return replace(self, **changes)

    def without(self, names: Collection[str]) -> Self:
        if not names:
            return self
        gone = {*names, "missing_spacing_um"} if "spacing_um" in names else set(names)
        if "depth" in gone:
            gone.add("refractive_index")
        return replace(self, **{name: None for name in OPTION_NAMES if name in gone})


OPTION_NAMES = tuple(each.name for each in fields(ScanOptions))
NO_OPTIONS = ScanOptions()


@dataclass(frozen=True)
class Entry:
    """`given` is the options of a command or a call, and `listed` those of its manifest's row, which come first.

    `fields` is what the study says about it, and `from_name` those of them that its path gave.
    """

    path: Path
    given: ScanOptions = NO_OPTIONS
    listed: ScanOptions | None = None
    fields: dict[str, str] = field(default_factory=dict)
    rois: Path | None = None
    name: str = ""
    from_name: tuple[str, ...] = ()

    @property
    def options(self) -> ScanOptions:
        return self.given.overridden(self.listed or NO_OPTIONS)

    @property
    def flow_files(self) -> list[Path]:
        return flow_files(self.path, self.options.flow)


def check_names(names: Collection[str], known: Collection[str], option: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} {unknown[0]}: give some of {','.join(known)}")

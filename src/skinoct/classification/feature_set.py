"""A table of features, and the check that its rows were made alike."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from skinoct.errors import InputError
from skinoct.measurement.tiles import BRIGHTNESS

# The mean over tiles of one size, or IBSI's value for the whole region, which was the only kind in version 1.
Texture = Literal["tiles", "whole"]

# Scanners state steps that differ a little from file to file. Texture does not notice this much.
STEP_TOLERANCE = 0.03
STEPS = ("depth_step_um", "lateral_step_um")
# `scanner` and `gain` are there if the manifest has them.
SETTINGS = ("attenuation", "binning", "despeckle", *STEPS, "features_version", "tiles", "scanner", "gain")
CLASS_ALIASES = {"label": "class", "diagnosis": "class"}
ATTENUATION = re.compile(r"(apparent_attenuation|attenuation|grey_slope)(_per_mm|_per_px)?")
# Rows with this many different values do not agree by chance.
FINGERPRINT_VALUES = 30
REMEDY = "make the features again with the same settings"
SCALE_REMEDY = "read all the scans with one --intensity, --db-range and --focus, and give them all a pixel size or none"


@dataclass(frozen=True)
class FeatureSet:
    """`about` holds text and `values` numbers, row for row, of one kind of texture.

    A feature has one name in both kinds. The attenuation's is `attenuation`, and `settings` says under which of its
    names it was made.
    """

    about: pd.DataFrame
    values: pd.DataFrame
    settings: dict[str, Any]

    @property
    def texture(self) -> Texture:
        return texture_of(self.settings)

    def size_free(self, named: Collection[str] = ()) -> FeatureSet:
        """Beside tiles, the region's brightness counts only if it is `named`: a taller region is a dimmer one."""
        unwanted = [name for name in BRIGHTNESS if name not in named] if self.texture == "tiles" else []
        return replace(self, values=self.values.drop(columns=unwanted, errors="ignore"))

    def where(self, kept: pd.Series[bool]) -> FeatureSet:
        return replace(self, about=self.about[kept], values=self.values[kept])

    def needs(self, column: str, why: str) -> pd.Series[str]:
        if column not in self.about or (self.about[column] == "").all():
            raise InputError(f"the table has no {column} column; {why}")
        if (empty := self.about[column] == "").any():
            raise InputError(f"row {empty.idxmax()} has no {column}; fill it in on every row")
        return self.about[column]

    def subjects(self, why: str) -> pd.Series[str]:
        """Raises InputError if one scan is there under two subjects, which would pass for two people."""
        subjects, repeated = self.needs("subject", why), self.values[self.values.duplicated(keep=False)]
        repeated = repeated[repeated.nunique(axis=1) >= FINGERPRINT_VALUES]
        for _, same in subjects[repeated.index].groupby(pd.util.hash_pandas_object(repeated, index=False)):
            if same.nunique() > 1:
                first, second = same.unique()[:2]
                raise InputError(f"the subjects {first} and {second} have identical regions; remove the copied scan")
        return subjects


def texture_of(settings: Mapping[str, Any]) -> Texture:
    return "tiles" if settings.get("tiles") else "whole"


def texture_note(settings: Mapping[str, Any]) -> str:
    """Which kind of texture it is, for people."""
    if texture_of(settings) == "tiles":
        return f"Texture is of tiles ({settings['tiles']}), so a region's size and shape do not change it."
    return (
        "Texture is of whole regions, so it changes with their size and shape as well as with the tissue. "
        "A new table from `skinoct features` has tiles too, which are the default."
    )


def check_alike(settings: Mapping[str, Any], others: Mapping[str, Any], whose: str, other_whose: str) -> None:
    for name in SETTINGS:
        one, other = settings.get(name), others.get(name)
        if (
            isinstance(one, float)
            and isinstance(other, float)
            and math.isclose(one, other, rel_tol=STEP_TOLERANCE)
            and name in STEPS
        ):
            continue
        if one != other:
            raise InputError(
                f"{whose} and {other_whose} differ in {name} ({one or 'unknown'}, {other or 'unknown'}), "
                f"so their features cannot be compared; {SCALE_REMEDY if name == 'attenuation' else REMEDY}"
            )

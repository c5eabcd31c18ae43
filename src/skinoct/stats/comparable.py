"""Whether scans measure the same thing. A difference in calibration between visits would pass for an effect."""

from collections.abc import Iterable

import numpy as np

from skinoct import columns
from skinoct.errors import InputError
from skinoct.stats.log import Log

REMEDIES = {
    "depth_basis": "give every scan a depth basis",
    "refractive_index": "measure them all with one refractive index",
    "landmarks": "measure them with one model and the same landmarks",
    "intensity_scale": "give them all the same intensity scale and dB range",
    "focus_correction": "give them all the same focus",
    "depth_step_um": "use the column in µm",
    "level_at_um": "measure the level at the same depth in all",
    "flow_source": "export them all in the same way",
    "flow_threshold_source": "give them all a flow threshold, or none of them",
}
# What else must be alike, for a measurement with any of these words in its name.
ALSO_ALIKE = {
    ("attenuation", "grey_slope", "brightness"): ("intensity_scale", "focus_correction"),
    ("level_",): ("intensity_scale", "level_at_um"),
    ("_flow",): ("flow_source",),
    ("vessel_", "plexus_"): ("flow_threshold_source",),
}
# Lengths in rows mean the same only if the rows do, to within this.
STEP_TOLERANCE = 0.005


def check_comparable(scans: Log, measure: str) -> None:
    """`scans` is the rows that are to be pooled. Columns that it lacks are not checked."""
    check_up_to_date(scans)
    names = ["depth_basis", "refractive_index", "landmarks"]
    names += [name for words, alike in ALSO_ALIKE.items() if any(word in measure for word in words) for name in alike]
    for name in names if measure in columns.OWN else names[:2] * measure.startswith("caliper_"):
        labels = set(scans.labels(name)) - ({""} if name == "refractive_index" else set())
        # Either basis gives lengths in tissue.
        if len({"tissue" if label == "optical" else label for label in labels}) > 1:
            _refuse(name, labels)
    if measure.endswith(("_px", "_per_px")):
        steps = scans.numbers("depth_step_um")
        steps = steps[np.isfinite(steps)]
        if len(steps) and steps.max() > (1 + STEP_TOLERANCE) * steps.min():
            _refuse("depth_step_um", scans.levels("depth_step_um"))


def check_up_to_date(scans: Log) -> None:
    """Refuse scans whose numbers are from other options or another model than those that now hold for them."""
    flagged = zip(scans.labels("scan"), scans.labels("flags"), strict=True)
    if behind := [name for name, flags in flagged if columns.OUT_OF_DATE in flags]:
        example = f", such as {behind[0]}" if behind[0] else ""
        raise InputError(
            f"the options or the model have changed since some scans were measured ({len(behind)} flagged "
            f"{columns.OUT_OF_DATE}{example}), so their values cannot be pooled; put their files back in reach and "
            "measure them again, or exclude them"
        )


def _refuse(name: str, labels: Iterable[str]) -> None:
    found = ", ".join(label or "none" for label in sorted(labels)[:4])
    raise InputError(f"the scans differ in {name} ({found}), so their values cannot be pooled; {REMEDIES[name]}")

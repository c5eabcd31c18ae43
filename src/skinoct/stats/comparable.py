"""Whether scans measure the same thing. A difference in calibration between visits would pass for an effect."""

import pandas as pd

from skinoct import columns
from skinoct.errors import InputError

REMEDIES = {
    "depth_basis": "give every scan a --depth",
    "refractive_index": "measure them all with one --refractive-index",
    "landmarks": "measure them with one model and the same --landmarks",
    "intensity_scale": "give them all the same --intensity and --db-range",
    "focus_correction": "give them all the same --focus",
    "depth_step_um": "use the column in µm",
}
# Lengths in rows mean the same only if the rows do, to within this.
STEP_TOLERANCE = 0.005


def check_comparable(scans: pd.DataFrame, measure: str) -> None:
    """`scans` is the rows of a table of measurements that are to be pooled. Columns that it lacks are not checked."""
    names = ["depth_basis", "refractive_index", "landmarks"]
    if any(part in measure for part in ("attenuation", "grey_slope", "brightness")):
        names += ["intensity_scale", "focus_correction"]
    # Either basis gives lengths in tissue.
    compared = scans.replace({"depth_basis": {"optical": "tissue"}})
    for name in names if measure in columns.OWN else ():
        if name in compared and compared[name].nunique() > 1:
            _refuse(name, scans[name])
    if measure.endswith(("_px", "_per_px")) and "depth_step_um" in scans:
        steps = scans["depth_step_um"].dropna()
        if steps.max() > (1 + STEP_TOLERANCE) * steps.min():
            _refuse("depth_step_um", steps)


def _refuse(name: str, values: "pd.Series[str]") -> None:
    found = ", ".join(str(value or "none") for value in values.dropna().unique()[:4])
    raise InputError(f"the scans differ in {name} ({found}), so their values cannot be pooled; {REMEDIES[name]}")
